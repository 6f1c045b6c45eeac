backends:
  models:
    kind: openai
    url: ${RELEASE_PROVIDER}
prices:
  scripted:
    input: 1
    output: 5
