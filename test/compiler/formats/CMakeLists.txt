opweld_test(formats-tests opweld-formats nlohmann_json::nlohmann_json)
