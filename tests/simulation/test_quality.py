import pytest
from simulation_quality import against_reference, niqe

import cutis
from cutis.simulation.display import display


def test_niqe_and_piqe_match_their_references(data):
    *_, ours, theirs = zip(*against_reference(), strict=True)
    assert ours == pytest.approx(theirs, rel=0.02)


def test_real_pores_shrink_as_asked_and_look_as_natural(data):
    result = cutis.simulate(data / "eval/pores/photo.png", pores=0.7)
    assert result.changes["pores"].reached == pytest.approx(0.7, abs=0.07)
    assert niqe(display(result.prepared, result.photo)) < 1.03 * niqe(display(result.prepared))
