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
