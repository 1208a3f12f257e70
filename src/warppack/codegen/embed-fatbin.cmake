# Writes the definition of universal_fatbin() to OUTPUT, from the file INPUT.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(WRITE ${OUTPUT} "#include \"warppack/codegen/compiler.hpp\"

std::span<const std::byte> warppack::codegen::universal_fatbin() {
  alignas(8) static constexpr u8 bytes[] = {${bytes}};
  return std::as_bytes(std::span(bytes));
}
")
