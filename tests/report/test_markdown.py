from markdown_it import MarkdownIt

from tests.support import render_markdown


def tokens(text):
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    return [token for block in blocks for token in (block, *(block.children or ()))]


def test_the_verdict_comes_first_then_failures_and_the_rest_is_folded(make):
    variables = [make.variable("a"), make.variable("b", "improved"), make.variable("c", "worse")]
    shown, improved, passed = render_markdown(make.run(*variables)).split("<details>")
    assert shown.splitlines()[0].endswith("Model accuracy: failed")
    assert "crop/c is less accurate: MSD +300%" in shown
    assert "Likely cause: one point at east moved." in shown
    assert "| `crop/b` | improved | 24 |" in improved
    assert "-75.0%" in improved
    assert "| `crop/a` | passed | 24 |" in passed


def test_a_passing_run_says_so(make):
    assert "Model accuracy: passed\n\n1 variable: 1 passed." in render_markdown(
        make.run(make.variable())
    )


def test_the_users_text_is_only_ever_code(make):
    accepted = make.hostile()
    accepted.passed, accepted.failures = True, []
    breakout = f"```\n{make.markup}\r\n````\n# @me"
    run = make.run(make.hostile(), accepted, case="a\\|b\n", broken=[breakout], errors=[breakout])
    parsed = tokens(render_markdown(run))
    holders = {token.type for token in parsed if "@me" in token.content}
    assert holders == {"fence", "inline", "code_inline"}
    spans = [token.content for token in parsed if token.type == "code_inline"]
    assert spans.count(f"a\\|b\\n/{make.markup}") == 4
    assert make.markup in spans


def test_a_huge_run_fits_a_github_comment_and_counts_what_it_leaves_out(make):
    failed, passed = make.variable("水" * 200, "worse"), make.variable()
    text = render_markdown(make.run(*[failed] * 1000, *[passed] * 3000, errors=["x" * 10**5] * 99))
    assert len(text.encode()) <= 60_000
    assert text.count("<details>") == text.count("</details>") == 1
    listed = text.count("| `crop/biomass`")
    assert listed > 10
    assert f"And {3000 - listed:,} more" in text


def test_a_failed_trial_that_lacks_the_split_of_its_msd_is_explained_without_it(make):
    variable = make.variable(status="worse")
    variable.trial = make.trial()
    text = render_markdown(make.run(variable))
    assert "crop/biomass is less accurate" in text
    assert "Split of MSD" not in text
