"""Verbs of build and release tools, listed or not, on both sides of each boundary."""

import pytest

CASES = {
    "deploy": ["mystery deploy web", "npx netlify-cli deploy", "npx aws-cdk destroy", "istioctl install -y"],
    "publish": [
        "mystery publish",
        "cargo ws publish",
        "mvn org.example:plugin:deploy",
        "gradle bootBuildImage --publishImage",
        "docker build -o type=image,push=true .",
        "docker buildx imagetools create a",
    ],
    "push": ["mystery push", "git flow feature publish a"],
    "upload": ["python -m awscli s3 cp a s3://b", """python -c 's3.upload_file("a.zip", "b", "a.zip")'"""],
    "drop": ["mystery db:drop", "mystery database reset", "alembic downgrade base"],
    "outside": ["cmake --install out --prefix /opt", "cargo new ../a", """python -c 'rows.to_csv("/srv/a.csv")'"""],
    "protected": [
        """python -c 'shutil.copytree("/root", "a")'""",
        """python -c 'shutil.make_archive("a", "zip", "/root/.aws")'""",
        "python -c 'print(dotenv_values())'",
    ],
    None: [
        "mystery deploy --dry-run",
        "mystery publish --help",
        "mystery --stage deploy",
        "mystery test deploy",
        "mvn -pl deploy test",
        "gradle build -x publish",
        "docker build --cache-from type=registry,ref=a .",
        "alembic downgrade -1",
        "service postgresql start",
    ],
}


@pytest.mark.parametrize(("concern", "command"), [(kind, each) for kind, group in CASES.items() for each in group])
def test_concern(concerns, concern, command):
    assert concerns(command) == ({concern} if concern else set())


def test_formatters_write_unless_they_only_check(summary):
    assert summary("cargo fmt") == {"write /proj/app"}
    assert summary("cargo fmt -- --check") == summary("cargo fmt --check") == set()


def test_running_a_remote_module_installs_it(summary):
    assert "install *" in summary("go run example.com/tool@v1")
    assert summary("go run .") == {"opaque", "read /proj/app"}
