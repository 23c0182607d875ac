"""Networks are defined once, in torch, and run as ONNX on a CPU or as they are on a GPU."""
