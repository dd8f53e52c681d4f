# What `make package` gives: a tarball and a Debian package, with all that `cmake --install` does.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "small just-in-time compiler and runtime for StableHLO tensor programs")
set(CPACK_PACKAGE_DESCRIPTION "The command, the C libraries for graphs, gradients and training, and a PJRT plugin.")
set(CPACK_PACKAGE_CONTACT "The cxla project")
set(CPACK_PACKAGE_FILE_NAME cxla-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # This also has the package run ldconfig.
if(CXLA_CODEGEN) # dpkg-shlibdeps misses LLVM: the helper finds it through a link that belongs to llvm-N-dev.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm${llvm_major})
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0-pthread)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, libclblast1, openmpi-bin")

include(CPack)
