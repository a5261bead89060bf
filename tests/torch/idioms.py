"""What scripts expect of a ROCm build. Expected values are the CPU's, or follow from PyTorch's manual."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import triton
from torch import distributed
from torch.testing import assert_close

import fastgcn
from fastgcn.triton.session import current

DEVICE = torch.device("cuda", 0)
SAXPY = Path(__file__).parents[2] / "kernels/saxpy/gfx90a.hsaco"


def saved_and_loaded(value):
    torch.save(value, file := io.BytesIO())
    file.seek(0)
    return torch.load(file)


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(3, device="cuda"),
        lambda: torch.ones(3, device=torch.cuda.current_device()),
        lambda: torch.ones(3, device=torch.accelerator.current_accelerator()),
        lambda: torch.tensor([1.0, 1, 1], device="cuda:0"),
        lambda: torch.ones(3).cuda(),
        lambda: torch.ones(3, pin_memory=True).to(DEVICE, non_blocking=True),
        lambda: torch.nn.LayerNorm(3).cuda().weight,
        lambda: (torch.zeros(2, 3).cuda() + torch.tensor(1))[1],
        lambda: copy.deepcopy(torch.ones(3).cuda()),
        lambda: saved_and_loaded(torch.ones(3).cuda()),
        lambda: torch.from_dlpack(torch.ones(3).cuda()),
        lambda: ThreadPoolExecutor().submit(torch.ones, 3, device="cuda").result(),
    ],
)
def test_tensors_know_their_device(make):
    x = make()
    assert x.device == DEVICE and x.is_cuda
    assert x.tolist() == [1, 1, 1]


def test_default_device():
    with torch.device("cuda"):
        assert torch.ones(3).sum().device == DEVICE
    assert torch.ones(3).is_cpu


def test_kernels_reach_device_and_pinned_tensors():
    x = torch.ones(3)
    tensors = x, x.pin_memory()[1:], x.cuda()
    assert [tensor.is_pinned() for tensor in tensors] == [False, True, False]
    table, addresses = current().device.memory.table, [tensor.data_ptr() for tensor in tensors]
    assert [bool(table.overlapping(at, at + 1)) for at in addresses] == [False, True, True]


def test_the_python_api_takes_device_tensors():
    x, y = torch.arange(64.0, device="cuda"), torch.ones(64, device="cuda")
    fastgcn.load(SAXPY)["saxpy"][1, 64](y, x, 2.0, 64)
    assert_close(y, 2 * x + 1)


def test_transfers_copy():
    host = torch.zeros(3)
    x = host.cuda()
    before = x.cpu()
    x.cuda().add_(1)
    assert not host.any() and not before.any() and x.all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: x + torch.ones(2), "same device"),
        (lambda x: torch.ones(2)[x.long()], "same device as the indexed"),
        (lambda x: x.numpy(), "Use Tensor.cpu"),
        (lambda x: x.to("cuda:1"), "invalid device ordinal"),
        (lambda x: x.half() @ x, "same dtype"),
        (lambda x: x.normal_(generator=torch.Generator()), "Expected a 'cuda' device type"),
    ],
)
def test_what_a_gpu_refuses(mistake, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        mistake(torch.ones(2, 2, device="cuda"))


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: x % 2,
        lambda x: (x.int() & 0xFFFFFFFE) << 1,
        lambda x: x.t().reshape(-1)[[0, 5]],
        lambda x: x[torch.tensor([1, 0])],
        lambda x: torch.cat([x, x]).sort(0),
        lambda x: torch.mul(x, 2, out=x.new_empty(0)),
        lambda x: x.clone().resize_(9, 4)[:3],
        lambda x: x.clone().index_put_((x > 5,), x.new_zeros(())),
        lambda x: torch.complex(x, x).conj() @ torch.complex(x, -x).t(),
        lambda x: F.conv1d(x, x[:, None, :2], groups=3),
    ],
)
def test_operators(operation):
    x = torch.arange(12.0).view(3, 4)
    assert_close(operation(x.cuda()), operation(x), check_device=False)


@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_gradients(kind):
    layer, x = kind(3, 3), torch.randn(2, 3, requires_grad=True)
    expected = torch.autograd.grad(layer(x)[0].sum(), x)
    assert_close(torch.autograd.grad(layer.cuda()(x.cuda())[0].sum(), x), expected)


def test_saved_tensors_have_versions_after_inference_mode():
    with torch.inference_mode():
        assert torch.ones(1, dtype=torch.float64, device="cuda").is_inference()
    y = torch.ones(1, dtype=torch.float64, device="cuda", requires_grad=True).exp()
    y.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


def test_autocast_follows_the_gpus_lists():
    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda"):
        assert (x @ x).dtype == torch.float16 and (x @ x).softmax(0).dtype == torch.float32
        assert (x.cpu() @ x.cpu()).dtype == torch.float32
    with torch.autocast("cpu"):
        assert (x @ x).dtype == torch.float32


def test_half_sums_are_rounded_once():
    """A sum of ones that is kept in f16 stops at 2,048."""
    x, bias = torch.ones(4096, 2).half().cuda(), torch.zeros(2).half().cuda().requires_grad_()
    F.layer_norm(x, (2,), torch.ones_like(bias), bias).sum().backward()
    assert bias.grad.dtype == torch.float16 and bias.grad.tolist() == [4096, 4096]


def test_numbers_are_not_narrowed_first():
    assert (torch.tensor(-60000.0).half().cuda() + 70000.0).item() == 10000
    assert (1.001 - torch.ones(1).bfloat16().cuda()).item() == pytest.approx(0.001, rel=0.01)


@pytest.mark.parametrize("scalar", [float, torch.tensor])
def test_nor_are_scalars_on_the_host_on_either_side(scalar):
    x, large = torch.tensor([2.0**-10, -60000]).half().cuda(), scalar(2.0**16)
    assert torch.mul(large, x)[0].item() == torch.mul(x, large)[0].item() == 64
    assert torch.div(large, -x)[1].item() == pytest.approx(65536 / 60000, rel=0.001)
    assert torch.add(large, x)[1].item() == x.add_(large)[1].item() == 5536


def test_what_the_cpu_lacks():
    x = torch.tensor([[256.0, 1]], device="cuda")
    assert torch.mm(x.bfloat16(), x.bfloat16().t(), out_dtype=torch.float32).item() == 65537
    assert (-x / 2).to(torch.float8_e4m3fnuz).abs().max().item() == 128
    assert x.int().histc(2).tolist() == [1, 1]


def test_generators():
    torch.manual_seed(1)
    state, host_state = torch.cuda.get_rng_state(), torch.get_rng_state()
    first, second = torch.rand(8, device="cuda"), F.dropout(torch.ones(64, device="cuda"))
    assert torch.equal(torch.get_rng_state(), host_state) and not torch.equal(first.cpu(), torch.rand(8))
    assert not torch.equal(first, torch.rand(8, device="cuda")) and set(second.tolist()) == {0, 2}
    torch.cuda.set_rng_state(state)
    assert torch.equal(first, torch.rand(8, device="cuda"))
    own = torch.Generator("cuda").manual_seed(1)
    assert isinstance(own, torch.Generator) and own.device == DEVICE
    assert torch.equal(first, torch.rand(8, device="cuda", generator=own))


def test_streams_and_events():
    stream, start, end = torch.cuda.Stream(), torch.cuda.Event(True), torch.Event(enable_timing=True)
    with torch.cuda.device(DEVICE), torch.cuda.stream(stream):
        start.record()
        assert torch.cuda.current_stream() == torch.accelerator.current_stream() == stream
        assert ThreadPoolExecutor().submit(torch.cuda.current_stream).result() != stream
        torch.ones(1, device="cuda").record_stream(stream)
        end.record()
    torch.cuda.current_stream().wait_stream(stream)
    torch.accelerator.synchronize()
    assert torch.cuda.ExternalStream(stream.cuda_stream) == stream
    assert torch.cuda.current_stream() == torch.cuda.default_stream() and start.elapsed_time(end) > 0


def test_a_graph_runs_only_when_replayed():
    graph, x = torch.cuda.CUDAGraph(), torch.zeros(2, device="cuda")
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        y, late = x.add_(1) * 2, torch.empty(2, device="cuda")
    assert not x.any()
    x.fill_(10)
    late.fill_(3)
    graph.replay()
    graph.replay()
    assert y.tolist() == [24, 24] and late.tolist() == [3, 3]


def test_memory_is_counted():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x = torch.empty(1 << 20, dtype=torch.uint8, device="cuda")[1:]
    assert torch.cuda.memory_allocated() == before + (1 << 20)
    x.untyped_storage().resize_(0)
    assert torch.cuda.memory_allocated() == before == torch.cuda.max_memory_allocated() - (1 << 20)


def test_compiled_code_runs_as_triton_kernels(monkeypatch):
    x, launches = torch.randn(4, 9), []
    monkeypatch.setattr(triton.knobs.runtime, "launch_enter_hook", launches.append)
    assert_close(torch.compile(lambda x: x.exp().sum(1))(x.cuda()).cpu(), x.exp().sum(1))
    assert len(launches) == 1
    torch.compiler.reset()


def test_collectives_through_gloo():
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    x, gathered = torch.ones(2, device="cuda"), [torch.zeros(2, device="cuda")]
    distributed.all_reduce(x)
    distributed.all_gather(gathered, x)
    distributed.destroy_process_group()
    assert gathered[0].tolist() == [1, 1]


def test_the_profiler_lists_operators_quietly(capfd):
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    ) as profile:
        torch.ones(1, device="cuda").sin()
    assert "aten::sin" in {event.key for event in profile.key_averages()}
    assert "Failed" not in capfd.readouterr().err


def test_queries():
    properties = torch.cuda.get_device_properties()
    assert torch.version.hip and torch.cuda.is_available() and torch.accelerator.device_count() == 1
    assert (properties.gcnArchName, properties.multi_processor_count) == ("gfx90a", 104)
    assert 0 < torch.cuda.mem_get_info()[0] <= properties.total_memory
    assert torch.cuda.get_device_capability() == (9, 0) and "MI210" in torch.cuda.get_device_name()
