# Makes the current folder's sources a library that links to the given ones.
#
# The source root is on no include path. A layer exports a private directory that holds one link,
# to its own folder, so including a header of a layer that is not listed fails to compile.
function(cairn_layer name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(${name} STATIC ${sources})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(exported ${PROJECT_BINARY_DIR}/layers/${name})
  get_filename_component(parent ${exported}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${exported}/${folder} SYMBOLIC)

  target_include_directories(${name} PUBLIC ${exported})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Highway's operations are functions, which are of no use unless they are inlined.
function(cairn_uses_highway source)
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Gives every target in and below a folder the precompiled library headers.
function(cairn_share_precompiled_headers folder)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "STATIC_LIBRARY|EXECUTABLE" AND NOT target STREQUAL cairn_precompiled)
      target_precompile_headers(${target} REUSE_FROM cairn_precompiled)
    endif()
  endforeach()
  get_property(children DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(child ${children})
    cairn_share_precompiled_headers(${child})
  endforeach()
endfunction()

file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
add_library(cairn_precompiled STATIC ${PROJECT_BINARY_DIR}/precompiled.cc)
target_precompile_headers(cairn_precompiled PRIVATE cmake/precompiled.h)
link_libraries(fmt::fmt PkgConfig::glog)
target_link_libraries(cairn_precompiled PRIVATE fmt::fmt PkgConfig::glog)
