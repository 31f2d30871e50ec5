include(CMakePackageConfigHelpers)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/KernelInterface)
foreach(part IN ITEMS interface cpu conformance bench)
  if(TARGET ki_${part})
    string(REPLACE interface core export_set ${part})
    install(EXPORT ki_${export_set} NAMESPACE ki:: DESTINATION ${destination})
  endif()
endforeach()

configure_package_config_file(cmake/KernelInterfaceConfig.cmake.in KernelInterfaceConfig.cmake INSTALL_DESTINATION ${destination})
write_basic_package_version_file(KernelInterfaceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/KernelInterfaceFunctions.cmake ${PROJECT_BINARY_DIR}/KernelInterfaceConfig.cmake
              ${PROJECT_BINARY_DIR}/KernelInterfaceConfigVersion.cmake DESTINATION ${destination})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
