"""What the kernels need from Numba and LLVM: compiling, caching, pointers and explicit vector operations."""
