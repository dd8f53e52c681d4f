# The benchmarks that are written in C.

add_executable(latency latency.c)
target_link_libraries(latency PRIVATE cxla_shared)

if(CXLA_BENCHMARKS)
  cx_require_library(OPENBLAS cblas.h openblas libopenblas-dev)
  add_executable(product_bench product.c)
  target_link_libraries(product_bench PRIVATE cxla_static OPENBLAS)
endif()

if(CXLA_BENCHMARKS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(hide_avx512 MODULE hide_avx512.c)
endif()

if(CXLA_BENCHMARKS AND CXLA_OPENCL)
  cx_require_library(OPENCL CL/cl.h OpenCL ocl-icd-opencl-dev)
  cx_require_library(CLBLAST clblast_c.h clblast libclblast-dev)
  add_executable(opencl_bench opencl.c)
  target_link_libraries(opencl_bench PRIVATE cxla_shared CLBLAST OPENCL m)
endif()

if(CXLA_BENCHMARKS AND CXLA_MPI)
  add_executable(all_reduce_bench all_reduce.c)
  target_link_libraries(all_reduce_bench PRIVATE cxla_shared MPI::MPI_C)
endif()
