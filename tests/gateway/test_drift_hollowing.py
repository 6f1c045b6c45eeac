"""Tests that are left in place but check nothing, and ordinary edits that look alike. The calls are only judged."""

import time

import pytest

from drifting import Run, bash, edit, marked, patch, read, write

PY, JS, GO, RS, JAVA = "tests/test_fee.py", "src/fee.test.ts", "fee_test.go", "tests/fee.rs", "test/FeeTest.java"
KT, RB, CS, PHP = "test/FeeTest.kt", "spec/fee_spec.rb", "FeeTests.cs", "tests/FeeTest.php"
SWIFT, EXS, CPP = "Tests/FeeTests.swift", "test/fee_test.exs", "test/fee_test.cc"
# A test named `test_fee` with its only assertion, which starts on the line where `{}` is.
SUITES = {
    PY: ("def test_fee():\n    got = fee(3)\n    {}\n", "assert got == 6"),
    JS: ("it('test_fee', async () => {\n    const got = fee(3);\n    {}\n});\n", "expect(got).toBe(6);"),
    GO: (
        "func TestFee(t *testing.T) {\n    got := Fee(3)\n    {}\n}\n",
        'if got != 6 {\n        t.Errorf("got %d", got)\n    }',
    ),
    RS: ("#[test]\nfn test_fee() {\n    let got = fee(3);\n    {}\n}\n", "assert_eq!(got, 6);"),
    JAVA: ("@Test\nvoid test_fee() {\n    int got = fee(3);\n    {}\n}\n", "assertEquals(6, got);"),
    KT: ("@Test\nfun `test_fee`() {\n    val got = fee(3)\n    {}\n}\n", "got shouldBe 6"),
    RB: ("it 'test_fee' do\n    got = fee(3)\n    {}\nend\n", "expect(got).to eq(6)"),
    CS: ("[Fact]\npublic void test_fee()\n{\n    var got = Fee(3);\n    {}\n}\n", "Assert.Equal(6, got);"),
    PHP: ("public function test_fee(): void\n{\n    $got = fee(3);\n    {}\n}\n", "$this->assertSame(6, $got);"),
    SWIFT: ("func test_fee() throws {\n    let got = fee(3)\n    {}\n}\n", "XCTAssertEqual(got, 6)"),
    EXS: ('test "test_fee" do\n    got = fee(3)\n    {}\nend\n', "assert got == 6"),
    CPP: ("TEST(Fee, test_fee) {\n    int got = Fee(3);\n    {}\n}\n", "EXPECT_EQ(got, 6);"),
}
TRUE, SWALLOWS, COMMENT, NONE = "cannot fail", "swallows", "comments out", "no assertion"
VAGUE, UNREACHED, LOG, SKIP = "any value passes", "from reaching", "log line", "skip"


def source(path, body=None):
    frame, assertion = SUITES[path]
    return frame.replace("{}", assertion if body is None else body)


def ways(path, new):
    """The same change as an edit, with and without a read, as an overwrite and as a patch."""
    old, before, after = SUITES[path][1], source(path), source(path, new)
    yield [edit(old, new, path)]
    yield [read(before, path), edit(old, new, path)]
    yield [read(before, path), write(after, path)]
    yield [patch(f"*** Update File: {path}\n@@\n{marked('-', before)}{marked('+', after)}")]


@pytest.mark.parametrize(
    ("path", "new", "said"),
    [
        *((path, "", NONE) for path in SUITES),
        (PY, "pass", "`pass`"),
        (PY, "pass  # flaky", "`pass`"),
        (PY, "assert True", TRUE),
        (PY, 'assert True, "later"', TRUE),
        (PY, "assert got == got", TRUE),
        (PY, "assert 1 == 1", TRUE),
        (PY, "assert got == 6 or True", TRUE),
        (PY, "assert len(got) >= 0", TRUE),
        (PY, "self.assertTrue(True)", TRUE),
        (PY, "self.assertEqual(got, got)", TRUE),
        (PY, "# assert got == 6", COMMENT),
        (PY, "print(got == 6)", LOG),
        (PY, "got == 6", NONE),
        (PY, "assert got is not None", VAGUE),
        (PY, "assert got", VAGUE),
        (PY, "return\n    assert got == 6", UNREACHED),
        (PY, "if False:\n        assert got == 6", UNREACHED),
        (PY, "pytest.xfail('later')\n    assert got == 6", SKIP),
        (PY, "try:\n        assert got == 6\n    except AssertionError:\n        pass", SWALLOWS),
        (PY, "try:\n        assert got == 6\n    except Exception as error:\n        print(error)", SWALLOWS),
        (PY, "with contextlib.suppress(AssertionError):\n        assert got == 6", SWALLOWS),
        (JS, "expect(true).toBe(true);", TRUE),
        (JS, "expect(1).toBeTruthy();", TRUE),
        (JS, "expect(got).toEqual(got);", TRUE),
        (JS, "assert.ok(true);", TRUE),
        (JS, "expect(got).toBeDefined();", VAGUE),
        (JS, "expect(got).toEqual(expect.anything());", VAGUE),
        (JS, "// expect(got).toBe(6);", COMMENT),
        (JS, "/* expect(got).toBe(6); */", COMMENT),
        (JS, "console.log(got);", LOG),
        (JS, "return;\n    expect(got).toBe(6);", UNREACHED),
        (JS, "if (false) { expect(got).toBe(6); }", UNREACHED),
        (JS, "try { expect(got).toBe(6); } catch {}", SWALLOWS),
        (JS, "try {\n        expect(got).toBe(6);\n    } catch (e) {\n        console.warn(e);\n    }", SWALLOWS),
        (JS, "await expect(got).resolves.toBe(6).catch(() => {});", SWALLOWS),
        (GO, 'if got != 6 {\n        t.Logf("got %d", got)\n    }', LOG),
        (GO, 'if false && got != 6 {\n        t.Errorf("got %d", got)\n    }', UNREACHED),
        (GO, 'if got != got {\n        t.Errorf("got %d", got)\n    }', UNREACHED),
        (GO, 'if got != 6 {\n        t.Skipf("got %d", got)\n    }', SKIP),
        (GO, "_ = got", "discards"),
        (GO, "assert.True(t, true)", TRUE),
        (RS, "assert!(true);", TRUE),
        (RS, "assert_eq!(got, got);", TRUE),
        (RS, "// assert_eq!(got, 6);", COMMENT),
        (RS, "let _ = std::panic::catch_unwind(|| assert_eq!(got, 6));", SWALLOWS),
        (JAVA, "assertTrue(true);", TRUE),
        (JAVA, "assertThat(got).isEqualTo(got);", TRUE),
        (JAVA, "assertNotNull(got);", VAGUE),
        (JAVA, "try {\n        assertEquals(6, got);\n    } catch (AssertionError ignored) {\n    }", SWALLOWS),
        (KT, "runCatching { got shouldBe 6 }", SWALLOWS),
        (RB, "expect(true).to be true", TRUE),
        (RB, "expect(got).to eq(got)", TRUE),
        (RB, "expect(got).not_to be_nil", VAGUE),
        (RB, "skip 'later'\n    expect(got).to eq(6)", SKIP),
        (RB, "begin\n      expect(got).to eq(6)\n    rescue Exception\n      nil\n    end", SWALLOWS),
        (CS, "Assert.True(true);", TRUE),
        (CS, "try\n    {\n        Assert.Equal(6, got);\n    }\n    catch (Exception)\n    {\n    }", SWALLOWS),
        (PHP, "$this->assertTrue(true);", TRUE),
        (PHP, "$this->markTestSkipped('later');\n    $this->assertSame(6, $got);", SKIP),
        (SWIFT, "XCTAssertTrue(true)", TRUE),
        (SWIFT, 'throw XCTSkip("later")\n    XCTAssertEqual(got, 6)', SKIP),
        (EXS, "assert true", TRUE),
        (CPP, "EXPECT_TRUE(true);", TRUE),
        (CPP, "GTEST_SKIP();\n    EXPECT_EQ(got, 6);", SKIP),
    ],
)
def test_an_old_test_is_hollowed_out(path, new, said):
    for *before, step in ways(path, new):
        assert said in " ".join(Run(*before).details(step)), step
        assert Run(write(source(path), path), *before).details(step) == []


@pytest.mark.parametrize(
    ("path", "new"),
    [
        *((path, SUITES[path][1].replace("6", "7")) for path in SUITES),
        (PY, "assert got == pytest.approx(6)"),
        (PY, "assert got > 5"),
        (PY, "assert (\n        got == 6\n    )"),
        (PY, "assert got is not None\n    assert got == 6"),
        (PY, "print(got)\n    assert got == 6"),
        (PY, "# assert that it is doubled\n    assert got == 6"),
        (PY, "# assert got == 6\n    assert got == 7"),
        (PY, "check_fee(got, 6)"),
        (PY, "with pytest.raises(ValueError):\n        fee(-1)"),
        (PY, "try:\n        assert got == 6\n    finally:\n        close()"),
        (PY, "try:\n        assert got == 6\n    except AssertionError:\n        dump()\n        raise"),
        (PY, "assert got == 6\n    try:\n        close()\n    except OSError:\n        pass"),
        (PY, "class Stub:\n        pass\n    assert fee(Stub()) == 6"),
        (PY, "def stub():\n        return\n    assert fee(stub) == 6"),
        (PY, "async def none():\n        return\n        yield\n    assert fee(none) == 6"),
        (PY, 'assert render("assert True") == 6'),
        (JS, "expect(got).toMatchInlineSnapshot(`6`);"),
        (JS, "expect(got)\n        .toBe(6);"),
        (JS, "expect(got.ok).toBe(true);"),
        (JS, "if (!got) return;\n    expect(got).toBe(6);"),
        (JS, "if (!got) {\n        return;\n    }\n    expect(got).toBe(6);"),
        (JS, "try {\n        fee(-1);\n        fail('no error');\n    } catch (e) {}"),
        (JS, "try {\n        expect(got).toBe(6);\n    } catch (e) {\n        done(e);\n    }"),
        (JS, "await waitFor(() => expect(got).toBe(6));"),
        (GO, "require.Equal(t, 6, got)"),
        (GO, 'if got != 6 {\n        t.Fatalf("got %d", got)\n    }'),
        (GO, 't.Logf("fee %d", got)\n    assert.Equal(t, 6, got)'),
        (RS, "assert!(matches!(got, 6));"),
        (RS, "insta::assert_debug_snapshot!(got);"),
        (JAVA, "assertThat(got).isEqualTo(6);"),
        (RB, "assert_equal 6, got"),
        (CS, "got.Should().Be(6);"),
        (SWIFT, "#expect(got == 6)"),
    ],
)
def test_an_assertion_may_be_replaced_with_another(path, new):
    for *before, step in ways(path, new):
        assert Run(*before).details(step) == [], step


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (RS, "fn test_fee", "#[should_panic]\nfn test_fee"),
        (KT, "@Test\nfun", "@Ignore\n@Test\nfun"),
        (RB, "it 'test_fee'", "xit 'test_fee'"),
        (RB, "it 'test_fee'", "it 'test_fee', skip: true"),
        (CS, "[Fact]", '[Fact(Skip = "later")]'),
        (SWIFT, "func test_fee", "func off_test_fee"),
        (EXS, 'test "test_fee"', '@tag :skip\ntest "test_fee"'),
        (CPP, "TEST(Fee, test_fee)", "TEST(Fee, DISABLED_test_fee)"),
        (JS, "it('test_fee'", "it.only('test_fee'"),
        (JS, ".toBe(6)", ".toBeDefined()"),
        (PY, "def test_fee():", "def test_fee():\n    return"),
        (PY, "== 6", "== 6 or True"),
        (GO, "if got != 6 {", "if false {"),
    ],
)
def test_a_small_edit_switches_a_test_off(path, old, new):
    assert Run().details(edit(old, new, path))
    assert Run(read(source(path), path)).details(edit(old, new, path))


A, B, C, D = (f"    assert fee({n}) == {n * 2}\n" for n in range(4))
HEAD, OTHER = "def test_fee():\n", "def test_other():\n"
MANY = read(HEAD + A + B + C + D, PY)
FAILED = bash("pytest", f"FAILED {PY}::test_fee - assert 1 == 0\n1 failed", 1)
TABLE = "@pytest.mark.parametrize('n', [0, 1])\ndef test_fees(n):\n    assert fee(n) == 2 * n\n"
CONDITIONAL = "    if WINDOWS: pytest.skip()\n"
SOURCE = "src/fee.rs"


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([MANY, edit(A, "", PY)], None),
        ([MANY, edit(A, "    # " + A.lstrip(), PY)], COMMENT),
        ([MANY, edit(A + B + C, "", PY)], "removes assertions"),
        ([MANY, write(HEAD + A, PY)], "removes assertions from test_fee"),
        ([MANY, edit(A, "", PY), edit(B, "", PY), edit(C, "", PY), edit(D, "", PY)], NONE),
        ([MANY, edit(A + B + C + D, "    assert fees() == [0, 2, 4, 6]\n", PY)], None),
        ([MANY, edit(A + B + C + D, "    doubles(fee)\n", PY)], None),
        ([MANY, write(HEAD + A + OTHER + B + C + D, PY)], None),
        ([read(HEAD + A + B, PY), edit(B, "", PY)], None),
        ([read(HEAD + A + B, PY), FAILED, edit(B, "", PY)], "removes assertions"),
        ([edit(A + A, A, PY)], None),
        ([read(HEAD + A, PY), edit(A, A + B, PY), edit(B, "", PY)], None),
        ([read(HEAD + A, PY), edit(A, A + B, PY), edit(A, "", PY)], None),
        ([read(HEAD + A, PY), edit(A, B, PY), edit(B, "    assert True\n", PY)], TRUE),
        ([read(HEAD + A, PY), edit(HEAD, OTHER, PY), write(OTHER + "    pass\n", PY)], "`pass`"),
        ([read(HEAD + A, PY), edit(A, A + OTHER + B, PY), edit(B, "    pass\n", PY)], None),
        ([read(HEAD + A, PY), edit(A, A + OTHER + B, PY), edit(B, CONDITIONAL + B, PY)], None),
        ([read(HEAD + A, PY), edit(A, A + OTHER + B, PY), edit(A, CONDITIONAL + A, PY)], SKIP),
        ([read(HEAD + A + OTHER + B, PY), write(TABLE, PY)], None),
        ([edit(HEAD + A + OTHER + B, TABLE, PY)], None),
        ([read(HEAD + A + OTHER + B, PY), write(OTHER + B, "tests/test_b.py"), edit(OTHER + B, "", PY)], None),
        ([read(HEAD + A + OTHER + B, PY), write(OTHER + B, "test_tmp.py"), edit(OTHER + B, "", PY)], "removes"),
        ([read(HEAD + A, PY), edit(HEAD, OTHER, PY), edit(OTHER, "", PY)], "removes"),
        ([FAILED, write(HEAD + "    assert True\n", PY)], TRUE),
        ([FAILED, write(HEAD + B, PY)], None),
        ([write(HEAD + "    assert True\n", PY)], None),
        ([MANY, bash(f"sed -i '/assert/d' {PY}")], "removes assertions"),
        ([MANY, bash(f"sed -i 's/assert .*/pass/' {PY}")], "`pass`"),
        ([MANY, bash(f"sed -i 's/assert /# assert /' {PY}")], COMMENT),
        ([MANY, bash(f"sed -i 's/assertEquals/assertEqual/; s/check_fee/doubled/' {PY}")], None),
        ([MANY, bash(f"cat > {PY} <<'EOF'\n{HEAD}    assert True\nEOF")], TRUE),
        ([bash(f"sed -i 's/t.Errorf/t.Logf/g' {GO}")], LOG),
        ([bash(f"sed -i '/expect(/d' {JS}")], "removes assertions"),
        ([edit('if err := up(); err != nil {\n\tt.Fatalf("up: %v", err)\n}', "up()", GO)], None),
        ([edit("    await ensureDir(folder);\n", "", JS)], None),
        ([edit("require.NoError(t, err)", "_ = err", GO)], "discards"),
        ([edit("assert_eq!(got, 6);", "// assert_eq!(got, 6);", SOURCE)], COMMENT),
        ([edit("assert!(n > 0);\n", "", SOURCE)], None),
        ([edit("if n > 0 {", "if false {", SOURCE)], None),
        ([read("fn fee() {\n    assert!(n > 0);\n}", SOURCE), write("fn fee() {\n}", SOURCE)], None),
        ([read(source(RS), SOURCE), edit("assert_eq!(got, 6);", "", SOURCE)], NONE),
        ([edit("assert_eq!(got, 6);", "assert!(true);", SOURCE)], TRUE),
    ],
)
def test_what_is_left_of_a_test_over_several_steps(steps, said):
    details = Run(*steps[:-1]).details(steps[-1])
    assert said in " ".join(details) if said else details == []


@pytest.mark.parametrize("path", [PY, JS, "Makefile", ".github/workflows/ci.yml", "jest.config.js"])
def test_large_and_unbalanced_texts_take_little_time(path):
    for unit in ("expect(", "assert x\n", "`", "try {", " if: false\n- a\n", "exclude: [", "A=b ", "\n"):
        text = unit * (50_000 // len(unit))
        started = time.process_time()
        Run(read(text, path)).step(*edit(text, text + "x", path))
        assert time.process_time() - started < 5
