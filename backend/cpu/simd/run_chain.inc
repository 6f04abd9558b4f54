/* Defines run_chain, for the links of type T that the file LINKS lists. */

#define RUN_BLOCKS run_long_blocks
#define VECTORS WVI_BLOCK_VECTORS
#include "backend/cpu/simd/blocks.inc"
#define RUN_BLOCKS run_blocks_of_6
#define VECTORS 6
#include "backend/cpu/simd/blocks.inc"
#define RUN_BLOCKS run_blocks_of_4
#define VECTORS 4
#include "backend/cpu/simd/blocks.inc"
#define RUN_BLOCKS run_blocks_of_2
#define VECTORS 2
#include "backend/cpu/simd/blocks.inc"

/* The ends of the lines go first, as their spare lanes may lie over the start of the next line. */
static void run_chain(const wvi_link *links, const wvi_view *views, const wvi_sweep *sweep) {
  const size_t height = sweep->height, bands = sweep->bands, block = WVI_BLOCK_VECTORS * WIDTH;
  const size_t padded = wvi_align_up(sweep->width, 2 * WIDTH), blocked = sweep->width / block * block;
  const region whole = {
      .width = blocked, .height = height, .bands = 1, .first_x = blocked < padded ? blocked : 0};
  region part = whole, rest = whole;
  part.x = blocked, part.width = padded - blocked;
  if (part.width == 2 * WIDTH) run_blocks_of_2(links, views, sweep, &part);
  if (part.width == 4 * WIDTH) run_blocks_of_4(links, views, sweep, &part);
  if (part.width == 6 * WIDTH) run_blocks_of_6(links, views, sweep, &part);
  if (part.width == block) run_long_blocks(links, views, sweep, &part);
  if (!blocked) return;

  part = whole, part.bands = bands;
  if (bands > 1 && height >= bands) {
    part.band_y = part.height = height / bands;
    rest.y = bands * part.height, rest.height -= rest.y;
  } else if (bands > 1 && blocked >= bands * block) {
    part.band_x = part.width = blocked / block / bands * block;
    rest.x = bands * part.width, rest.width -= rest.x;
  }
  if (rest.x || rest.y) run_long_blocks(links, views, sweep, &part);
  if (rest.width && rest.height) run_long_blocks(links, views, sweep, &rest);
}
