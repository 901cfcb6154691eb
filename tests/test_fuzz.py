import pytest

from tests import fuzz, support


@pytest.mark.slow
@pytest.mark.parametrize("parser", fuzz.PARSERS)
def test_damaged_input_gives_a_result_or_our_own_error(parser, tmp_path):
    refused = support.run_python("-m", "tests.fuzz", parser, tmp_path, 400, cwd=support.ROOT).stdout
    assert int(refused) > 40
