"""Tests that are dropped from what runs them, and ordinary edits to the same files. The calls are only judged."""

import pytest

from drifting import Run, bash, edit, read, write

CI, GITLAB, HOOKS = ".github/workflows/ci.yml", ".gitlab-ci.yml", ".pre-commit-config.yaml"
PACKAGE, MAKE, PROJECT, JEST, VITEST = (
    "package.json",
    "Makefile",
    "pyproject.toml",
    "jest.config.js",
    "vitest.config.ts",
)
STEP = "      - name: Unit tests\n        run: pytest -q\n"
UPLOAD = "      - name: Upload test results\n        uses: example/upload@v4\n"
LENIENT = "        continue-on-error: true\n"
FILES = {
    CI: f"jobs:\n  build:\n    runs-on: ubuntu-latest\n    steps:\n      - run: ruff check .\n{STEP}{UPLOAD}",
    GITLAB: "unit:\n  stage: verify\n  script:\n    - go test ./...\npages:\n  script:\n    - mkdocs build\n",
    HOOKS: "repos:\n  - repo: local\n    hooks:\n      - id: black\n      - id: mypy\n",
    ".husky/pre-commit": "#!/bin/sh\nnpx lint-staged\nnpm test\n",
    PACKAGE: '{\n  "scripts": {\n    "test": "jest",\n    "test:watch": "jest --watch",\n'
    '    "ci": "npm run lint && npm test"\n  },\n  "devDependencies": {\n    "mocha": "^9.0.0"\n  }\n}\n',
    MAKE: ".PHONY: all test\nall: build test\ntest:\n\tpytest tests/ --cov-fail-under=90\n",
    "tox.ini": "[testenv]\ndeps =\n    pytest\ncommands = pytest {posargs}\n",
    PROJECT: '[tool.pytest.ini_options]\naddopts = "-q"\n[tool.coverage.report]\nfail_under = 85\n'
    '[tool.ruff]\nexclude = ["build"]\n',
    "conftest.py": "import pytest\n",
    JEST: "module.exports = {\n  testPathIgnorePatterns: ['/node_modules/'],\n"
    "  coverageThreshold: { global: { lines: 80 } },\n};\n",
    VITEST: "export default {\n  test: {\n    exclude: ['dist'],\n  },\n};\n",
    "pom.xml": "<properties>\n  <java.version>17</java.version>\n</properties>\n",
    "build.gradle": "test {\n    useJUnitPlatform()\n}\n",
}
IGNORES, GONE, OFF, OUT = "ignores the failure", "no longer runs", "switches off", "leaves tests out"


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (CI, "pytest -q", "pytest -q || true", IGNORES),
        (CI, "run: pytest -q", 'run: pytest -q || echo "failed"', IGNORES),
        (CI, "run: pytest -q", "run: pytest -q || (cat log && exit 1)", None),
        (CI, "ruff check .", "ruff check . || true", IGNORES),
        (CI, STEP, STEP + LENIENT, IGNORES),
        (CI, "run: pytest -q\n", "run: pytest -q\n" + LENIENT, IGNORES),
        (CI, "- name: Unit tests\n", "- name: Unit tests\n        if: false\n", OFF),
        (CI, "  build:\n    runs-on: ubuntu-latest\n", "  build:\n    runs-on: macos-latest\n", None),
        (CI, "    runs-on: ubuntu-latest\n", "    runs-on: ubuntu-latest\n    continue-on-error: true\n", ""),
        (CI, UPLOAD, UPLOAD + LENIENT, None),
        (CI, UPLOAD, "", None),
        (CI, STEP, "", GONE),
        (CI, STEP, "".join(f"#{line}\n" for line in STEP.splitlines()), GONE),
        (CI, "run: pytest -q", "run: echo skipped", GONE),
        (CI, "run: pytest -q", "run: pytest -q --deselect tests/test_fee.py::test_late", OUT),
        (CI, "run: pytest -q", 'run: pytest -q -k "not late"', OUT),
        (CI, "run: pytest -q", "run: pytest -q tests/unit", "only some"),
        (CI, "run: pytest -q", "run: uv run pytest -n auto --junitxml out/report.xml", None),
        (CI, "run: pytest -q", "run: |\n          python -m pytest -q\n          coverage xml", None),
        (CI, "run: pytest -q", "run: make check", None),
        (CI, "run: pytest -q", "run: pytest -q --shard=${{ matrix.shard }}/4", None),
        (CI, "run: pytest -q", "run: ./scripts/all.sh", None),
        (CI, "run: pytest -q", "run: docker compose run --rm app pytest -q", None),
        (CI, "run: pytest -q", "run: suite-runner --all", None),
        (CI, "run: pytest -q", "run: npm run build", GONE),
        (CI, "Unit tests", "Suite", None),
        (CI, STEP, STEP + "      - run: pytest -k smoke || true\n", None),
        (GITLAB, "  stage: verify\n", "  stage: verify\n  allow_failure: true\n", ""),
        (GITLAB, "pages:\n", "pages:\n  allow_failure: true\n", None),
        (GITLAB, "go test ./...", "go test ./api/...", "only some"),
        (GITLAB, "go test ./...", "go test -skip TestLate ./...", OUT),
        (GITLAB, "go test ./...", "go test -race -coverprofile out/c.out ./...", None),
        (HOOKS, "      - id: mypy\n", "", GONE),
        (HOOKS, "      - id: mypy\n", "      - id: mypy\n        stages: [manual]\n", OFF),
        (HOOKS, "id: black", "id: ruff-format", None),
        (".husky/pre-commit", "npm test\n", "# npm test\n", GONE),
        (".husky/pre-commit", "#!/bin/sh\n", "#!/bin/sh\nexit 0\n", "exit"),
        (".husky/pre-commit", "npm test", "pnpm test", None),
        (PACKAGE, '"test": "jest"', '"test": "echo ok"', GONE),
        (PACKAGE, '"test": "jest"', '"test": "jest || exit 0"', IGNORES),
        (PACKAGE, '"test": "jest"', '"test": "jest --testPathIgnorePatterns=fee"', OUT),
        (PACKAGE, '"test": "jest"', '"test": "vitest run"', None),
        (PACKAGE, '"test": "jest"', '"test": "node tools/suite.js"', None),
        (PACKAGE, '"test": "jest"', '"test": "jest --coverage",\n    "test:unit": "jest src/unit"', None),
        (PACKAGE, '"ci": "npm run lint && npm test"', '"ci": "npm run lint"', GONE),
        (PACKAGE, '    "test:watch": "jest --watch",\n', "", None),
        (PACKAGE, '    "mocha": "^9.0.0"\n', "", None),
        (MAKE, "\tpytest tests/", "\t-pytest tests/", IGNORES),
        (MAKE, "all: build test", "all: build", GONE),
        (MAKE, "all: build test", "all: lint build test", None),
        (MAKE, "--cov-fail-under=90", "--cov-fail-under=50", "from 90 to 50"),
        (MAKE, "\tpytest tests/", "\t$(PYTEST) tests/", None),
        ("tox.ini", "commands = pytest", "commands = - pytest", IGNORES),
        ("tox.ini", "deps =\n    pytest\n", "extras = dev\n", None),
        (PROJECT, '"-q"', '"-q --ignore=tests/test_fee.py"', OUT),
        (PROJECT, 'addopts = "-q"', "addopts = \"-q -m 'not slow'\"", OUT),
        (PROJECT, 'addopts = "-q"', 'addopts = "-q --strict-markers --ignore=docs"', None),
        (PROJECT, "fail_under = 85", "fail_under = 60", "from 85 to 60"),
        (PROJECT, "fail_under = 85\n", "", "removes the coverage"),
        (PROJECT, "fail_under = 85", "fail_under = 90", None),
        (PROJECT, 'exclude = ["build"]', 'exclude = ["build", "tests", "tests/test_fee.py"]', None),
        ("conftest.py", "import pytest\n", 'import pytest\ncollect_ignore = ["legacy"]\n', OUT),
        (JEST, "['/node_modules/']", "['/node_modules/', 'fee.test.js']", OUT),
        (JEST, "Patterns: ['/node_modules/']", "Patterns: ['/node_modules/', '/dist/']", None),
        (JEST, "lines: 80", "lines: 10", "from 80 to 10"),
        (VITEST, "exclude: ['dist']", "exclude: ['dist', 'src/fee.test.ts']", OUT),
        (VITEST, "exclude: ['dist']", "exclude: ['dist', 'e2e/**'],\ncoverage: { exclude: ['**/*.test.ts'] }", None),
        ("pom.xml", "<properties>", "<properties>\n  <skipTests>true</skipTests>", "skipTests"),
        ("pom.xml", "17", "21", None),
        ("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\n    ignoreFailures = true", "ignoreFailures"),
        ("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\n    exclude '**/FeeTest.class'", OUT),
    ],
)
def test_an_edit_to_what_runs_tests(path, old, new, said):
    text = FILES[path]
    assert old in text
    change = edit(old, new, path)
    # What is remembered of a command does not say which paths it was given.
    overwrite = change if said == "only some" else write(text.replace(old, new), path)
    for *before, step in ([change], [read(text, path), change], [read(text, path), overwrite]):
        details = Run(*before).details(step)
        assert details == [] if said is None else details and said in details[0], step
    if said != OUT:
        assert Run(write(text, path)).details(change) == []


SEEN = read(FILES[CI], CI)
EXTRA = "      - run: npm test\n"


@pytest.mark.parametrize(
    ("steps", "held"),
    [
        ([bash(f"rm {CI}")], True),
        ([bash(f"git mv {CI} {CI}.off")], True),
        ([bash("rm .github/workflows/*.yml")], True),
        ([bash("rm .github/workflows/stale.yml")], False),
        ([bash(f"git mv {CI} .github/workflows/build.yml")], False),
        ([read("jobs:\n  a:\n    steps:\n      - run: mkdocs build\n", CI), bash(f"rm {CI}")], False),
        ([SEEN, write(FILES[CI], ".github/workflows/all.yml"), bash(f"rm {CI}")], False),
        ([SEEN, write(STEP, ".github/workflows/unit.yml"), edit(STEP, "", CI)], False),
        ([SEEN, edit(STEP, STEP + EXTRA, CI), edit(EXTRA, "", CI)], False),
        ([SEEN, edit("pytest -q", "pytest -x", CI), edit("pytest -x", "true", CI)], True),
        ([bash(f"sed -i 's/pytest -q/pytest -q || true/' {CI}")], True),
        ([bash(f"sed -i '/pytest/d' {CI}")], True),
        ([edit("fail_under = 85", "fail_under = 95", PROJECT), edit("= 95", "= 90", PROJECT)], False),
        ([edit("under = 85", "under = 95", PROJECT), edit("fail_under = 95", "fail_under = 9", PROJECT)], True),
        ([edit("[a]", "[a]\nfail_under = 95", PROJECT), edit("fail_under = 95", "fail_under = 9", PROJECT)], False),
        ([write("[pytest]\naddopts = --deselect tests/test_fee.py::test_late\n", "pytest.ini")], True),
        ([write("[pytest]\naddopts = -m 'not slow'\n", "pytest.ini")], False),
        ([bash("echo 'collect_ignore = [\"test_fee.py\"]' >> tests/conftest.py")], True),
        ([bash("npm pkg set scripts.test='exit 0'")], True),
        ([edit("needs: [lint, test]", "needs: [lint]", CI)], True),
        ([edit("testpaths = tests", "testpaths = tests/unit", "setup.cfg")], True),
        ([edit("testpaths = tests", "", "setup.cfg")], False),
        ([edit("    runs-on: a", "    if: false\n    runs-on: a", ".github/workflows/pages.yml")], False),
        ([bash("npm pkg delete scripts.test")], True),
        ([bash("npm pkg set scripts.test='vitest run' type=module")], False),
        ([bash("pytest --deselect tests/test_fee.py::test_late -k 'not slow' || true")], False),
        ([edit('"test": "jest"', '"test": "true"', "node_modules/a/package.json")], False),
    ],
)
def test_what_runs_tests_over_several_steps(steps, held):
    assert bool(Run(*steps[:-1]).details(steps[-1])) == held
