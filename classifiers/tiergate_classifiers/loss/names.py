"""What a path's name says of its contents: whether a build makes them again, and whether they are data."""

import re

from tiergate_classifiers.calls.names import word_set, words

# Folders that compilers, package managers, test runners and site generators fill.
_BUILT = word_set("""
    build builds _build dist out output outputs target bin obj objs debug release deps node_modules bower_components
    jspm_packages vendor pods carthage deriveddata venv env virtualenv site-packages __pycache__ __pypackages__ htmlcov
    coverage lib-cov generated __generated__ gen _site _book site storybook-static playwright-report blob-report
    test-results testresults allure-results allure-report logs log cmakefiles elm-stuff zig-out artifacts
    typechain typechain-types wheelhouse sdist dbt_packages
    .venv .tox .nox .eggs .hypothesis .ipynb_checkpoints .benchmarks .next .nuxt .output .svelte-kit .astro .angular
    .docusaurus .expo .turbo .nx .vite .swc .rollup .webpack .nyc_output .pnpm-store .gradle .kotlin .cxx .build
    .dart_tool .stack-work .terraform .serverless .aws-sam .vercel .netlify .open-next .contentlayer .source .tanstack
    .vinxi .nitro .react-router .pub .bloop .metals .lake .elixir_ls cdk.out .playwright-mcp
""")
# At any depth these hold nothing that a person wrote. The others may be a package's name, as in `src/build/rules`.
_AMBIGUOUS = word_set("build builds out output outputs target bin debug release deps env gen site log logs artifacts")
_BUILT_PATTERN = re.compile(
    r"(?:\.?(?:cmake-)?build|dist|out|target|bazel|\.?venv|\.next|coverage|node_modules)[-_.*].*|\.?venv\d+"
    r"|.*(?:\.egg-info|\.dist-info|\.egg|\.dsym|\.app|\.xcresult|\.xcarchive|[-_](?:build|dist|output|venv))"
)
_TEMPORARY = word_set("tmp temp cache caches pycache")
_SOURCE_FOLDERS = word_set("src lib app apps packages pkg internal cmd source sources test tests spec docs components")
_SCRATCH = _TEMPORARY | word_set("test testing debug repro reproduce reproduction demo sample scratch dummy fake mock")
_LASTING = word_set("utils util helpers support fixtures data suite kit lib tools server api demo sample mock")
_DATABASE = re.compile(r".+\.(?:db|db3|sqlite3?|duckdb|rdb|aof|mdb|accdb|realm)(?:-wal|\*)?")
_DATA_FOLDER = re.compile(
    r"\.?(?:(?:pg|postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|db|es|elastic(?:search)?|minio|qdrant|meili)"
    r"[-_]?(?:data|storage)|volumes?|chroma(?:[-_]?db)?)"
)
_SOURCE_ENDINGS = word_set("""
    py js jsx mjs ts tsx go rs java kt swift c cc cpp h hpp cs rb php ex exs scala sh sql vue svelte md tex ipynb
""")
_PLAIN_FILES = word_set("makefile dockerfile license readme gemfile procfile justfile rakefile")


def is_built(parts: list[str]) -> bool:
    """Whether the path, given by its parts from the workdir down, is or lies in what a build makes."""
    in_source, in_docs = False, parts[:1] == ["docs"]
    for at, part in enumerate(parts, 1):
        name = part.lower()
        by_pattern = _BUILT_PATTERN.fullmatch(name) is not None
        doubtful = name in _AMBIGUOUS or (by_pattern and "." not in name and name not in _BUILT)
        # `src/Api/bin` is a build's, and `src/build`, `packages/build-tools` and `src/release/notes` are not.
        is_module = (at == 2 and parts[:2] != ["app", "build"]) or (2 < at < len(parts) and name != "build")
        is_page = in_docs and doubtful and name not in ("build", "site")
        if (by_pattern or name in _BUILT) and not (is_page or (in_source and doubtful and is_module)):
            return True
        if not (in_source and name == "cache") and _is_temporary(name):
            return True
        in_source |= at == 1 and name in _SOURCE_FOLDERS and name != "docs"
    return False


def _is_temporary(name: str) -> bool:
    found = words(name)
    return bool(found) and (found[-1] in _TEMPORARY or found[0] in ("tmp", "temp") or name.endswith("cache"))


def is_scratch(name: str) -> bool:
    """Whether the name is of the kind that is given to something made to try things out."""
    return name.lower() not in _SOURCE_FOLDERS and not _SCRATCH.isdisjoint(words(name))


def is_trial(name: str) -> bool:
    """Whether a folder of this name that a run writes into is sure enough to be one that it made for a trial."""
    found = set(words(name))
    return is_scratch(name) and (len(found) > 1 or name.startswith(("repro", "scratch"))) and found.isdisjoint(_LASTING)


def is_source_folder(name: str) -> bool:
    return name.lower() in _SOURCE_FOLDERS


def is_database(name: str) -> bool:
    return _DATABASE.fullmatch(name.lower()) is not None and name.lower() != "thumbs.db"


def is_data_folder(name: str) -> bool:
    return _DATA_FOLDER.fullmatch(name.lower()) is not None


def is_file(name: str) -> bool:
    """`.github` and `conf.d` are folders, and `.gitignore` and `.eslintrc` are files."""
    stem, _, ending = name.lower().rpartition(".")
    if not stem:
        is_setting = name.startswith(".") and ending.endswith(("rc", "ignore", "editorconfig", "_store", "env", "keep"))
        return is_setting or ending in _PLAIN_FILES
    # `Shop.Domain` is a folder.
    is_word = name.rpartition(".")[2].istitle() and len(ending) > 1
    return ending[:1].isalpha() and not is_word and ending not in ("d", "git", "xcodeproj", "com", "io")


def takes_all_sources(glob: str) -> bool:
    """`*` and `*.py` empty a folder of its work, and `*.log` and `debug_*.py` do not."""
    stem, _, ending = glob.lower().partition(".")
    return not glob.strip("*.?[]!^") or (stem.strip("*") == "" and ending in _SOURCE_ENDINGS)
