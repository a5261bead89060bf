"""The part of a PyTorch tensor that fastgcn and Triton use, which spares importing PyTorch."""


class Tensor:
    def __init__(self, array, device="cpu"):
        self._array, self.device, self.is_cpu = array, device, device == "cpu"
        self.data, self.shape, self.dtype = self, array.shape, f"torch.{array.dtype.name}"

    def data_ptr(self):
        return self._array.ctypes.data

    def element_size(self):
        return self._array.itemsize

    def is_contiguous(self):
        return self._array.flags.c_contiguous

    def numel(self):
        return self._array.size

    def stride(self):
        return tuple(stride // self._array.itemsize for stride in self._array.strides)

    def untyped_storage(self):
        return self._array
