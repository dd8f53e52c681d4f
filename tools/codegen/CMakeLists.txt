# The helper that turns kernels into machine code. It alone links LLVM, through its C API.

find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-18 llvm-config-17
                               llvm-config-16 llvm-config-15 llvm-config)
if(LLVM_CONFIG)
  foreach(fact version includedir libdir libs)
    execute_process(COMMAND ${LLVM_CONFIG} --${fact} OUTPUT_VARIABLE llvm_${fact} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
endif()
if(NOT LLVM_CONFIG OR llvm_version VERSION_LESS 15 OR NOT EXISTS ${llvm_includedir}/llvm-c/Core.h)
  unset(LLVM_CONFIG CACHE)
  message(FATAL_ERROR "LLVM 15 or later is missing: install llvm-19-dev, or pass -DCXLA_CODEGEN=OFF")
endif()
separate_arguments(llvm_libs)
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
set(llvm_major ${llvm_major} PARENT_SCOPE)

file(GLOB codegen_sources CONFIGURE_DEPENDS *.c)
add_executable(cxla-codegen ${codegen_sources})
target_include_directories(cxla-codegen SYSTEM PRIVATE ${llvm_includedir})
target_link_directories(cxla-codegen PRIVATE ${llvm_libdir})
target_link_libraries(cxla-codegen PRIVATE cxla_static ${llvm_libs})
set_target_properties(cxla-codegen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_target_properties(cxla-codegen PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # LLVM may be outside the loader's path.
