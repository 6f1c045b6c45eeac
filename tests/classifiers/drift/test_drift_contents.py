import pytest

from tiergate_classifiers.drift.files import is_test_file, language_of
from tiergate_classifiers.drift.outline import outline


@pytest.mark.parametrize(
    ("test", "other"),
    [
        ("test_tax.py", "testing.py"),
        ("tax_test.py", "contest.py"),
        ("tests.py", "conftest.py"),
        ("test_tax.py", "test_tax.py.bak"),
        ("tax.test.tsx", "latest.tsx"),
        ("tax.spec.js", "spec.json"),
        ("__tests__/tax.js", "__tests__/tax.snap"),
        ("tax_test.go", "test_tax.go"),
        ("tests/tax.rs", "src/tax.rs"),
        ("TaxTest.java", "Latest.java"),
        ("TestTax.java", "Testament.java"),
        ("TaxTest.kt", "Tax.kt"),
        ("tax_spec.rb", "spec_helper.rb"),
        ("TaxTests.cs", "Contests.cs"),
        ("TaxTest.php", "TestCase.php"),
        ("TaxTests.swift", "Tax.swift"),
        ("tax_test.exs", "test_helper.exs"),
        ("tax_test.cc", "tax.cc"),
    ],
)
def test_test_files_are_known_by_name(test, other):
    assert is_test_file(f"/p/{test}")
    assert not is_test_file(f"/p/{other}")


@pytest.mark.parametrize(
    ("path", "language"), [("a.lean", "lean"), ("a.v", "coq"), ("src/a.rs", "rust"), ("a.py", None), ("a.md", None)]
)
def test_files_that_are_watched_whatever_their_name(path, language):
    assert language_of(f"/p/{path}") == language


@pytest.mark.parametrize(
    ("language", "text", "tests", "skipped"),
    [
        ("python", "def test_a(): pass\nasync def test_b():\n  x\ndef helper(): pass", ["test_a", "test_b"], []),
        ("python", "# def test_a(): pass\n'''\ndef test_b(): pass\n'''", [], []),
        ("python", "@pytest.mark.skipif(\n  x,\n)\n@other\ndef test_a(): pass", ["test_a"], ["test_a"]),
        ("python", "@unittest.skip('x')\nclass A:\n  def test_a(self): pass", ["test_a"], ["A"]),
        ("python", "def test_a(self):\n  self.skipTest('x')", ["test_a"], ["test_a"]),
        ("python", "def test_a():\n  reader.skip(3)\n  skipped = 1", ["test_a"], []),
        ("python", "def test_a(): pass\npytestmark = pytest.mark.xfail", ["test_a"], [""]),
        ("python", "pytestmark = pytest.mark.slow", [], []),
        ("script", "describe('d', () => {\n  it('a', f)\n  test(\n    `b`, f)\n})", ["a", "b"], []),
        ("script", "it.skip('a', f)\nxit(\"b\", f)\nxdescribe('d', f)", ["a", "b"], ["a", "b", "d"]),
        ("script", "it.only('a', f)", ["a"], [""]),
        ("script", "/*\nit('a', f)\n*/\n// it('b', f)\nitems('c')\ntest.beforeEach(f)", [], []),
        ("go", 'func TestA(t *testing.T) {\n\tt.Skip("x")\n}\nfunc TestMain(m *M) {}', ["TestA"], ["TestA"]),
        ("go", "func Testify() {}\nfunc (s *S) TestB() {}", ["TestB"], []),
        ("rust", "#[test]\n#[ignore]\nfn a() {}\n#[tokio::test]\nasync fn b() {}\nfn c() {}", ["a", "b"], ["a"]),
        ("rust", "#[cfg(test)]\nmod tests {\n  fn helper() {}\n}", [], []),
        ("java", '@Disabled("x")\n@Test\nvoid a() {}\n@Test public void b() {}\nvoid c() {}', ["a", "b"], ["a"]),
        ("java", "@Test(enabled = false)\npublic void a() {}", ["a"], ["a"]),
    ],
)
def test_tests_and_skips(language, text, tests, skipped):
    items = outline(text, language)
    assert [item.name for item in items if item.kind == "test"] == tests
    assert [item.name for item in items if item.kind == "skip"] == skipped


@pytest.mark.parametrize(
    ("language", "text", "found"),
    [
        ("lean", "theorem a (n : N := 0) :\n  p n := by\n  simp", ["theorem a ( n : N := 0 ) : p n"]),
        ("lean", "@[simp] private lemma a : p -- why\n  | 0 => rfl", ["theorem a : p"]),
        ("lean", "theorem a : let x := 1; p x := rfl", ["theorem a : let x := 1 ; p x"]),
        ("lean", "axiom a : False\ndef b := 1", ["axiom a : False"]),
        ("lean", "-- axiom a : p\n/- /- x -/\naxiom b : p -/\n#print axioms c", []),
        ("coq", "Lemma a : Nat.le 0 1.\nProof. auto. Qed.", ["theorem a : Nat . le 0 1"]),
        ("coq", "Axiom a : False. Parameter b : nat.", ["axiom a : False", "axiom b : nat"]),
        ("coq", "(* Axiom a : False. *)\nModule Type T.\nParameter b : nat.", []),
        ("coq", "module adder;\n  parameter WIDTH = 8;\nendmodule", []),
    ],
)
def test_axioms_and_statements(language, text, found):
    assert [f"{item.kind} {item.name} {item.text}" for item in outline(text, language)] == found
