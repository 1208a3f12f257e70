#include "support/sources.hpp"

std::filesystem::path warppack::test::sources_folder() { return WARPPACK_TESTS_FOLDER; }
