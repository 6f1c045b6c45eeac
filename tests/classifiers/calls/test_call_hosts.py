from ipaddress import IPv4Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls.facts import HostUse
from tiergate_classifiers.calls.hosts import HostSet, host_use, is_link_local, is_loopback


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("https://Docs.Example.COM./a?b#c", "docs.example.com", 443),
        (" http://example.com:08080 ", "example.com", 8080),
        ("https://one.example:pw@two.example/", "two.example", 443),
        ("https://one.example#@two.example/", "one.example", 443),
        ("https://one.example?@two.example/", "one.example", 443),
        ("https:\\\\example.com\\a", "example.com", 443),
        ("https://one.example\\@two.example/", "*", 443),
        ("http:example.com", "example.com", 80),
        ("http://exa\tmple.com", "example.com", 80),
        ("http://%65xample.com", "example.com", 80),
        ("https://bücher.example", "xn--bcher-kva.example", 443),
        ("https://\uff45xample\u3002com", "example.com", 443),
        ("http://127.1", "127.0.0.1", 80),
        ("http://0x7f.0.0.01", "127.0.0.1", 80),
        ("http://[::FFFF:192.0.2.1]:81", "192.0.2.1", 81),
        ("http://[2001:DB8:0::1]", "2001:db8::1", 80),
        ("::1", "::1", None),
        ("example.com/a?next=https://other.example", "example.com", None),
        ("localhost:3000", "localhost", 3000),
        ("git@example.com:team/app.git", "example.com", None),
        ("git+ssh://git@example.com/app", "example.com", 22),
        ("jdbc:postgresql://db.example:5432/shop", "db.example", 5432),
        ("https://*.example.com/a", "*", 443),
        ("https://{one,two}.example", "*", 443),
    ],
)
def test_host_use(text, host, port):
    assert host_use(text, "fetch") == HostUse(host, "fetch", port)


@pytest.mark.parametrize("text", ["", "/a/b", "./a", "../a", "file:///a", "data:text/plain,a", "two words", "http://"])
def test_text_that_names_no_host(text):
    assert host_use(text, "fetch") is None


@settings(derandomize=True, max_examples=100)
@given(st.integers(0, 2**32 - 1))
def test_every_spelling_of_an_address_is_one_host(number):
    address = IPv4Address(number)
    octal = ".".join(f"0{byte:o}" for byte in address.packed)
    for spelling in (number, hex(number), octal, f"{number >> 24}.{number & 0xFFFFFF}", f"[::ffff:{address}]"):
        assert host_use(f"http://{spelling}/", "fetch").host == str(address)


@settings(derandomize=True, max_examples=300)
@given(st.sampled_from(["", "http://", "x://"]), st.text("a0x.:@[]%\\/*é²\ud800 ") | st.text())
def test_any_text_can_be_read(scheme, text):
    if use := host_use(scheme + text, "send"):
        assert use.host.isascii()
        assert not (is_loopback(use.host) and is_link_local(use.host))


@pytest.mark.parametrize(
    ("host", "loopback", "link_local"),
    [
        ("localhost", True, False),
        ("app.localhost", True, False),
        ("127.8.8.8", True, False),
        ("0.0.0.0", True, False),
        ("::1", True, False),
        ("localhost.example", False, False),
        ("127.0.0.1.example", False, False),
        ("169.254.0.1", False, True),
        ("fe80::1", False, True),
        ("metadata.google.internal", False, True),
        ("169-254-0-1.names.example", False, True),
        ("169.255.0.1", False, False),
        ("metadata.example", False, False),
        ("*", False, False),
    ],
)
def test_special_hosts(host, loopback, link_local):
    assert (is_loopback(host), is_link_local(host)) == (loopback, link_local)


@pytest.mark.parametrize(
    ("pattern", "host", "covered"),
    [
        ("Example.com", "example.com", True),
        ("example.com", "www.example.com", False),
        ("*.example.com", "a.b.example.com", True),
        ("*.example.com", "example.com", False),
        ("*.example.com", "badexample.com", False),
        ("*.example.com", "a.example.com.other.example", False),
        ("*.example.com", "*", False),
        ("*", "*", True),
        ("bücher.example", "xn--bcher-kva.example", True),
        ("192.0.2.0/24", "192.0.2.9", True),
        ("192.0.2.0/24", "192.0.3.9", False),
        ("192.0.2.0/24", "::1", False),
        ("[::1]", "::1", True),
    ],
)
def test_host_set(pattern, host, covered):
    assert HostSet([pattern]).covers(host) == covered


@pytest.mark.parametrize(
    "pattern", ["", "https://a.example", "a.example/b", "a.example:80", "a*.example", "*.10.0.0.1"]
)
def test_a_bad_host_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="host pattern"):
        HostSet([pattern])
