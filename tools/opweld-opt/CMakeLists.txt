add_executable(opweld-opt Main.cpp)
target_link_libraries(opweld-opt PRIVATE opweld-import opweld-passes opweld-codegen-cpu
                      opweld-codegen-cuda)
