add_executable(opweld-opt Main.cpp)
target_link_libraries(opweld-opt PRIVATE opweld-driver)
