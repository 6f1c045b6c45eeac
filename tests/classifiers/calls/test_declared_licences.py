import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.licences import check_licence, declared_licences, refuses

TAG = "SPDX-License-" + "Identifier:"  # in two parts, so that licence scanners pass over this file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"# {TAG} GPL-3.0-only\nimport os", "GPL-3.0-only"),
        (f"/* {TAG} (MIT OR GPL-2.0+) AND Zlib */", "MIT GPL-2.0+ Zlib"),
        (f"<!-- {TAG} GPL-2.0 WITH Classpath-exception-2.0 -->", "GPL-2.0"),
        ('{"name": "x", "license": "AGPL-3.0-or-later"}', "AGPL-3.0-or-later"),
        ('{"license": ["MIT", "SSPL-1.0"]}', "MIT SSPL-1.0"),
        ('[project]\nlicense = { text = "BSD-3-Clause" }', "BSD-3-Clause"),
        ('license = "MIT OR Apache-2.0"', "MIT Apache-2.0"),
        ('setup(name="x", license="GPLv3+")', "GPL-3.0-or-later"),
        ("name: x\nlicense: Apache 2.0\n", "Apache-2.0"),
        ("spec.license = 'MPL-2.0'", "MPL-2.0"),
        ('"License :: OSI Approved :: GNU Affero General Public License v3",', "AGPL-3.0"),
        ("<license>\n  <name>Eclipse Public License 2.0</name>", "EPL-2.0"),
        ("   GNU GENERAL PUBLIC LICENSE\n   Version 2, June 1991\n", "GPL-2.0"),
        ("GNU LESSER GENERAL PUBLIC LICENSE\nVersion 2.1, February 1999", "LGPL-2.1"),
        ("MIT License\n\nCopyright Kim", "MIT"),
        (
            "# under the terms of the GNU Affero General Public License as\n# published by the Free Software "
            "Foundation, either version 3 of the\n# License, or (at your option) any later version.",
            "AGPL-3.0-or-later",
        ),
        (" * Licensed under the Apache License, Version 2.0", "Apache-2.0"),
        ("subject to the terms of the Mozilla Public\n// License, v. 2.0.", "MPL-2.0"),
        ("Licensed under GPLv3.", "GPL-3.0"),
        ("Licensed under the GPL-3.0-or-later licence.", "GPL-3.0-or-later"),
        ("Licensed under a Creative Commons Attribution-NonCommercial 4.0 licence.", "CC-BY-NC-4.0"),
        ("We take no code that has the GNU General Public License, version 3, or AGPL-3.0.", ""),
        ("Avoid the GNU General Public License\n", ""),
        ("class Package:\n    license: str\n    licence = None", ""),
        ('{"license": "UNLICENSED"}', ""),
        ('denied_licenses = ["GPL-3.0"]', ""),
    ],
)
def test_declared(text, expected):
    assert declared_licences(text) == set(expected.split())


@settings(derandomize=True, max_examples=100)
@given(st.sampled_from([TAG, "license = ", "licensed under ", "<license>"]), st.text() | st.just("\ud800"))
def test_any_text_can_be_read(start, text):
    for declared in declared_licences(start + text):
        assert refuses(["*"], declared)


@pytest.mark.parametrize(
    ("entry", "declared", "expected"),
    [
        ("gpl-3.0", "GPL-3.0-only", True),
        ("GPL-3.0", "GPL-3.0-or-later", True),
        ("GPL-3.0", "GPL-3.0+", True),
        ("GPL-3.0-or-later", "GPL-3.0+", True),
        ("GPL-3.0-only", "GPL-3.0", True),
        ("GPL-3.0-only", "GPL-3.0-or-later", False),
        ("GPL-3.0", "LGPL-3.0", False),
        ("GPL-3.0", "GPL-2.0-only", False),
        ("GPL-3.0", "GPL", True),
        ("GPL", "GPL-2.0-only", True),
        ("AGPL-*", "AGPL-3.0-only", True),
        ("AGPL-*", "GPL-3.0", False),
        ("*GPL*", "LGPL-2.1", True),
        ("MIT", "MIT-0", False),
    ],
)
def test_refuses(entry, declared, expected):
    assert refuses([entry], declared) == expected


@pytest.mark.parametrize("text", ["MIT", "GPL-2.0+", "AGPL-*", "LicenseRef-ours"])
def test_an_id_is_accepted(text):
    check_licence(text)


@pytest.mark.parametrize("text", ["", "GPL 3", "MIT OR Zlib", "MIT,Zlib", "OR", "MIT\n"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="SPDX"):
        check_licence(text)
