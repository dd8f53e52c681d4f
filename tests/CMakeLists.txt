# Each tests/FOLDER/NAME_test.c is a cmocka program, built as tests/FOLDER_NAME_test.

cx_require_library(CMOCKA cmocka.h cmocka libcmocka-dev)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC cxla_static CMOCKA)
if(CXLA_CODEGEN)
  add_dependencies(test_support cxla-codegen)
  target_compile_definitions(test_support PUBLIC HELPER_PATH="$<TARGET_FILE:cxla-codegen>")
endif()

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
set(of_training "^(nn|data|train)/")
if(NOT CXLA_NN)
  list(FILTER programs EXCLUDE REGEX ${of_training})
endif()
foreach(program IN LISTS programs)
  string(REGEX REPLACE "\\.c$" "" name ${program})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${program})
  if(program MATCHES ${of_training})
    target_link_libraries(${name} PRIVATE nn_objects)
  endif()
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

foreach(name plugin_buffers_test plugin_interface_test plugin_runs_test backend_pjrt_plugins_test)
  add_dependencies(${name} cxla_pjrt)
  target_compile_definitions(${name} PRIVATE PLUGIN_PATH="$<TARGET_FILE:cxla_pjrt>")
endforeach()
add_library(faulty_plugin MODULE backend/pjrt/faulty_plugin.c)
target_link_libraries(faulty_plugin PRIVATE cxla_static)
target_link_options(faulty_plugin PRIVATE LINKER:-Bsymbolic,--exclude-libs=ALL)
add_dependencies(backend_pjrt_faults_test faulty_plugin)
target_compile_definitions(backend_pjrt_faults_test PRIVATE FAULTY_PLUGIN_PATH="$<TARGET_FILE:faulty_plugin>")
if(NOT CXLA_SANITIZE AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) # scripts/get-xla-plugin puts it there.
  target_compile_definitions(backend_pjrt_plugins_test PRIVATE XLA_PLUGIN_PATH="${PROJECT_SOURCE_DIR}/build/xla_cpu_pjrt.so")
endif()
if(CXLA_OPENCL AND NOT CXLA_SANITIZE) # The leak checker would report the driver.
  target_compile_definitions(backend_pjrt_plugins_test PRIVATE WITH_OPENCL)
endif()
target_link_libraries(plugin_memory_test PRIVATE plugin_objects)
target_link_libraries(fuzz_campaign_test PRIVATE fuzzer)
target_link_libraries(fuzz_generator_test PRIVATE fuzzer)
if(CXLA_NN)
  target_compile_definitions(train_train_test PRIVATE VERSION_1_PATH="${CMAKE_CURRENT_SOURCE_DIR}/train/version_1")
endif()

# `make soak`.
add_executable(soak runtime/soak.c)
target_link_libraries(soak PRIVATE cxla_shared)

# For tests/command/guest_test.py.
add_executable(guest runtime/guest.c)
target_include_directories(guest PRIVATE ../include)
target_link_libraries(guest PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(guest cxla_shared)

# For tests/backend/mpi.
add_executable(mpi_replica backend/mpi/replica.c)
target_link_libraries(mpi_replica PRIVATE cxla_shared)

# For tests/api/binding.py.
add_library(api_bodies MODULE api/bodies.c)
target_include_directories(api_bodies PRIVATE ../include)
add_dependencies(api_bodies cxla_shared)

# The long measurement behind docs/numerics.md.
add_executable(maths_accuracy EXCLUDE_FROM_ALL kernel/maths/accuracy.c)
target_link_libraries(maths_accuracy PRIVATE test_support)
