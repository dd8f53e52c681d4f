# What `pip install .` builds, and where it goes. Everything sits in the package, where the plugin and the command find
# the code generator beside themselves.

set(wheel_targets cxla_pjrt cxla)
if(CXLA_CODEGEN)
  list(APPEND wheel_targets cxla-codegen)
endif()
if(CXLA_MPI)
  list(APPEND wheel_targets cxla-mpi)
endif()
add_custom_target(wheel DEPENDS ${wheel_targets})
install(TARGETS ${wheel_targets} DESTINATION cxla COMPONENT wheel)
