"""predict_ck.py NET CASES TARGET SECONDS: prints our cases a second and compiled-knowledge's, each on one core.

Both start from cases in memory. Our time includes planning; theirs leaves out compiling and making its inputs.
"""

import ctypes
import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import numpy as np
from ck.pgm import PGM
from ck.pgm_circuit.target_marginals_program import TargetMarginalsProgram
from ck.pgm_circuit.wmc_program import WMCProgram
from ck.pgm_compiler import DEFAULT_PGM_COMPILER, NamedPGMCompiler

from bayescli.data.dataset import open_dataset
from bayescli.data.encoding import Encoder
from bayescli.formats.files import load
from bayescli.inference.predictor import Predictor
from bayescli.model.questions import NO_EVIDENCE


def encoded_chunks(network, path):
    with open_dataset(path, known=network.variables.names.exact) as dataset:
        encoder = Encoder(dataset.layout, network.variables)
        return [encoder.encode(chunk) for chunk in dataset.chunks(encoder.numeric)]


def ours(network, target, chunks):
    start = time.process_time()
    predictor = Predictor(network, target, NO_EVIDENCE, None)
    answers = [predictor.answers(chunk.values, len(chunk.weights)).values for chunk in chunks]
    return sum(len(chunk.weights) for chunk in chunks) / (time.process_time() - start), answers[0].T


def theirs(network, target, chunk, cutoff):
    model = PGM()
    variables = [model.new_rv(variable.name, variable.states) for variable in network.variables]
    for index, parents in enumerate(network.parents):
        factor = model.new_factor(variables[index], *(variables[parent] for parent in parents))
        factor.set_dense().set_flat(*np.array(network.table(index)).T.ravel().tolist())
    circuit = DEFAULT_PGM_COMPILER(model)
    if not WMCProgram(circuit).z:  # its default compiler makes alarm zero everywhere
        circuit = NamedPGMCompiler.VE_MIN_FILL(model)
    program = TargetMarginalsProgram(circuit, variables[target])._program_buffer.raw_program
    slots = np.ones((len(chunk.weights), program.number_of_vars), program.dtype)
    for index, codes in chunk.values.items():
        for state, indicator in enumerate(variables[index]):
            slots[:, circuit.slot_map[indicator]] = (codes == state) | (codes < 0)
    pointer = ctypes.POINTER(np.ctypeslib.as_ctypes_type(program.dtype))
    scratch, result = (
        np.zeros(program.number_of_tmps, program.dtype),
        np.zeros(program.number_of_results, program.dtype),
    )
    buffers, answers = (scratch.ctypes.data_as(pointer), result.ctypes.data_as(pointer)), []
    start, deadline = time.process_time(), time.perf_counter() + cutoff
    for case in slots:
        program.function(case.ctypes.data_as(pointer), *buffers)
        answers.append(result.copy())
        if time.perf_counter() > deadline:
            break
    return len(answers) / (time.process_time() - start), answers / np.sum(answers, axis=1, keepdims=True)


network = load(sys.argv[1])
target, chunks = network.variables.named(sys.argv[3]), encoded_chunks(network, sys.argv[2])
our_rate, our_answers = ours(network, target, chunks)
their_rate, their_answers = theirs(network, target, chunks[0], float(sys.argv[4]))
np.testing.assert_allclose(our_answers[: len(their_answers)], their_answers, atol=1e-6)
print(our_rate, their_rate)
