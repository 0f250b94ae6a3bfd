// Catch2, in version 2 or 3.

#ifndef OPWELD_TEST_CATCH_H
#define OPWELD_TEST_CATCH_H

#ifdef OPWELD_CATCH_3
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#endif // OPWELD_TEST_CATCH_H
