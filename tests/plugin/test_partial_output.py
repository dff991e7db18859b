def test_an_output_that_broke_at_its_hard_points_has_no_score_to_assert_on(suite):
    suite.write("""
        from math import isnan, nan

        @pytest.mark.parametrize("lost", [1, 12])
        def test_broken(msd, lost):
            rows = [row | {"y": nan} for row in model(2)[:lost]] + model(2)[lost:]
            y = msd.evaluate("crop", rows)["y"]
            assert isnan(y.rmsd) and isnan(y.nse)
            assert (y.counts.matched, y.failures[0].rule) == (12 - lost, "unmatched")

        def test_absent(msd):
            y = msd.evaluate("crop", model(2)[1:])["y"]
            assert isnan(y.msd) and isnan(y.groups["year=2001"].msd)
            assert (y.n, y.groups["year=2001"].n, y.statistics["msd"]) == (11, 5, 4)
            assert "year=2001" in y._repr_html_()
    """)
    suite.run().assert_outcomes(passed=3)


def test_the_points_that_min_matched_excuses_leave_a_score(suite):
    config = suite.path / "msd.yaml"
    config.write_text(config.read_text().replace("drift: 5%", "drift: 5%, min_matched: 90%"))
    suite.write("""
        def test_absent(msd):
            assert msd.evaluate("crop", model(2)[1:])["y"].msd == 4
    """)
    suite.run().assert_outcomes(passed=1)
