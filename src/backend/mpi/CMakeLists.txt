# The module that joins hosts. It alone links MPI, and the library opens it only under a launcher.

add_library(cxla-mpi MODULE module.c)
target_include_directories(cxla-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cxla-mpi PRIVATE MPI::MPI_C Threads::Threads)
target_link_options(cxla-mpi PRIVATE LINKER:-z,nodelete)
set_target_properties(cxla-mpi PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                          INSTALL_RPATH_USE_LINK_PATH ON)
