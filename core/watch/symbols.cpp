#include "core/watch/symbols.hpp"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "core/base/descriptor.hpp"

namespace weft {
namespace {

// As many as the file has.
template <class Item>
std::vector<Item> read_items(const Descriptor& file, std::uint64_t offset, std::size_t count) {
  constexpr std::size_t most_bytes = 256 << 20;
  std::vector<Item> items(std::min(count, most_bytes / sizeof(Item)));
  const ssize_t size =
      pread(file.get(), items.data(), items.size() * sizeof(Item), static_cast<off_t>(offset));
  items.resize(std::max<ssize_t>(size, 0) / sizeof(Item));
  return items;
}

}  // namespace

std::string function_symbol_at(const std::string& file, std::uint64_t offset) {
  constexpr std::size_t longest_name = 1024;
  const Descriptor elf(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const auto header = read_items<ElfW(Ehdr)>(elf, 0, 1);
  if (header.empty()) return {};
  const auto sections = read_items<ElfW(Shdr)>(elf, header[0].e_shoff, header[0].e_shnum);
  // The full table, which a stripped file lacks, comes after that of the exports.
  const auto table = std::find_if(sections.rbegin(), sections.rend(), [](const auto& section) {
    return section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
  });
  if (table == sections.rend() || table->sh_link >= sections.size()) return {};
  for (const auto& symbol :
       read_items<ElfW(Sym)>(elf, table->sh_offset, table->sh_size / sizeof(ElfW(Sym)))) {
    if (symbol.st_value != offset || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const auto name =
        read_items<char>(elf, sections[table->sh_link].sh_offset + symbol.st_name, longest_name);
    return {name.begin(), std::ranges::find(name, '\0')};
  }
  return {};
}

}  // namespace weft
