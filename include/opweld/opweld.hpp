// The C++17 interface. A program that compiles nothing needs only the runtime library.
//
//     opweld::Module module = opweld::compile({"softmax.json", text}).value();
//     opweld::Binding binding = module.bind({opweld::layout(OPWELD_FLOAT32, {8, 768})}).value();
//     binding.launch({x.data()}, {y.data()}).value();

#ifndef OPWELD_OPWELD_HPP
#define OPWELD_OPWELD_HPP

#include "opweld/compiler.hpp"
#include "opweld/runtime.hpp"

#endif // OPWELD_OPWELD_HPP
