# For 64-bit Arm Linux, such as a Raspberry Pi 4. The libraries are Debian's for arm64, either installed beside this
# machine's own, or unpacked in the folder that CXLA_SYSROOT names, as scripts/get-aarch64-libraries does.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_C_FLAGS_INIT "-march=armv8-a -mtune=cortex-a72")

if(CXLA_SYSROOT)
  set(CMAKE_FIND_ROOT_PATH ${CXLA_SYSROOT})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
endif()

# These would need their own libraries for arm64.
foreach(part CODEGEN NN PLOT OPENCL MPI)
  set(CXLA_${part} OFF CACHE BOOL "")
endforeach()
