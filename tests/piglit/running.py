"""Runs one program's tests on one target."""

import numpy as np

import fastgcn
from fastgcn.loaders.model import ParameterKind
from tests.piglit import arguments, programs
from tests.piglit.flaws import flaw_of

OUTCOMES = ("passed", "passed once corrected", "excluded", "failed")
_POISON = 0xCD
_SPARE_BYTES = 256
_SECONDS = 60


def _sizes(settings, key):
    if key not in settings or settings[key].upper() == "NULL":
        return None
    return tuple(int(word, 0) for word in settings[key].split()[: int(settings.get("dimensions", 1))])


def _buffer(argument, spare_bytes):
    return np.full(argument.data.nbytes + spare_bytes, _POISON, np.uint8)


def _as_image(buffer, argument):
    image = argument.image
    shape = int(image["image_height"]), int(image["image_width"]), argument.width
    order, type = image["image_channel_order"], image["image_channel_data_type"]
    return fastgcn.Image(buffer.view(argument.data.dtype).reshape(shape), order=order, type=type)


def _passed_as(argument, parameter, spare_bytes):
    if parameter.kind is ParameterKind.SAMPLER:
        normalized, address, filter = argument.settings.values()
        return fastgcn.Sampler(normalized == "1", address, filter)
    if parameter.kind is ParameterKind.LOCAL_POINTER:
        return fastgcn.LocalMemory(argument.data.nbytes)
    if argument.is_null:
        return None
    if not argument.is_buffer:
        return argument.data.tobytes()
    buffer = _buffer(argument, spare_bytes)
    buffer[: argument.data.nbytes] = argument.data.ravel().view(np.uint8)
    return buffer


def _failure(module, test, options, fix=None):
    settings = {"global_size": "1 1 1"} | test.settings
    kernel = module[settings["kernel_name"]]
    sizes = {key: _sizes(settings, key) for key in ("global_size", "local_size", "global_offset")}
    outputs = [arguments.parse(line) for line in test.outputs]
    if fix and fix.correction:
        work_item, right = fix.correction
        outputs[0].data.reshape(*sizes["global_size"], -1)[work_item] = right
    spare_bytes = _SPARE_BYTES if fix and fix.overruns else 0
    values = {output.index: _buffer(output, spare_bytes) for output in outputs}
    inputs = [arguments.parse(line) for line in test.inputs]
    for argument in inputs:
        values[argument.index] = _passed_as(argument, kernel.info.parameters[argument.index], spare_bytes)
    images = (each for each in outputs + inputs if getattr(each, "image", None))
    passed = values | {each.index: _as_image(values[each.index], each) for each in images}
    try:
        result = kernel.run(
            *(passed[index] for index in sorted(passed)), **sizes, timeout=_SECONDS, **options
        )
    except fastgcn.Error as error:
        return f"{type(error).__name__}: {error}"
    failures = [found for output in outputs if (found := arguments.mismatch(values[output.index], output))]
    if settings.get("expect_test_fail") == "true":
        return None if failures else "it should have failed"
    failures += map(str, result.findings)
    return "\n".join(failures) or None


def run(path, target, **options):
    """For each test: its name, one of `OUTCOMES`, and why. `options` are a launch's."""
    program, module = programs.read(path), None
    for test in program.tests:
        name = test.settings["name"]
        flaw = flaw_of(path.name, name, target)
        if flaw and flaw.excludes:
            yield name, "excluded", flaw.cause
            continue
        if module is None:
            module = fastgcn.load(programs.compiled(program, target))
        failure = _failure(module, test, options)
        if failure and flaw and not (failure := _failure(module, test, options, flaw)):
            yield name, "passed once corrected", flaw.cause
        else:
            yield name, "failed" if failure else "passed", failure
