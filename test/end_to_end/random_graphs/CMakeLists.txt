add_library(shuffled-tasks MODULE ShuffledTasks.cpp)
target_link_libraries(shuffled-tasks PRIVATE opweld-runtime)
set_target_properties(shuffled-tasks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
