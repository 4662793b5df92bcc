"""Android's CTS vectors and nnrt's conformance suite on the GPU.

The emulator runs a sample for each operation and variant, or all cases if NNRT_TEST_CUDA is set.
"""

import functools
from collections import defaultdict

import pytest

from nnrt.plugin import operations
from nnrt.tools.conformance import Device, Status
from nnrt.tools.conformance.case import check
from nnrt.tools.conformance.selection import Selection
from support.data import data_path
from support.devices import ALSO_ON_CUDA

PARTS = 16  # The operations are dealt into this many tests, which run in parallel.
SAMPLE = 3  # Cases sampled per operation and variant.
MAX_SAMPLED_ELEMENTS = 20_000


def size_of(case):
    return sum(array.size for array in case.inputs if array is not None)


@functools.cache
def cases_by_operation(source):
    groups = defaultdict(lambda: defaultdict(list))
    for case in Selection(source, derived=ALSO_ON_CUDA).cases():
        groups[case.operation][case.variant].append(case)
    assert len(groups) >= 106
    return groups


def sampled(cases):
    small = [case for case in cases if size_of(case) <= MAX_SAMPLED_ELEMENTS]
    return (small or [min(cases, key=size_of)])[:: max(len(small) // SAMPLE, 1)][:SAMPLE]


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("source", ["cts", "suite"])
def test_cases_pass(gpu, source, part):
    groups = cases_by_operation(data_path("cts") if source == "cts" else None)
    variants = [cases for name in sorted(groups)[part::PARTS] for cases in groups[name].values()]
    cases = [case for each in variants for case in (each if ALSO_ON_CUDA else sampled(each))]
    results = {case.name: check(case, Device("cuda")) for case in cases}
    assert results
    assert not {name: v for name, v in results.items() if v.status is not Status.PASSED}


def test_only_hashing_sampling_and_control_flow_stay_on_the_host():
    elsewhere = {
        operation.name
        for operation in operations()
        if any(operation.runs_as("cuda", type) != "cuda" for type in operation.signature.variants)
    }
    assert elsewhere == {"LSH_PROJECTION", "HASHTABLE_LOOKUP", "RANDOM_MULTINOMIAL", "IF", "WHILE"}
