#include <iostream>
#include <opweld/opweld.hpp>

int main(int /*argc*/, char **argv) {
  opweld::Module module = opweld::Module::loadFile(argv[1]).value();
  for (const opweld::TensorInfo &input : module.inputs())
    std::cout << input.name << ' ' << input.declaredShape << '\n';
}
