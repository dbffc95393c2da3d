"""The plumbing between the kernels and Numba or LLVM: compiling, caching, pointers and explicit vector operations."""
