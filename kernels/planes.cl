// Pixels of any few channels to planes (FORM_SPLIT) and back (FORM_JOIN), at any extent and
// alignment. A tile of pixels lies in local memory as it does in its array, which is reached by
// aligned vectors. Each LANES threads take chunks of one plane, by aligned units.
//
// As in staggered.cl, every run that a tile stores is moved back to where a sector begins.
#ifdef KERNEL_PLANES

typedef struct {
  uint4 vectors[TILE_BYTES / 16];
  Offset planes[MOST_PLANES];
} Tile;

// With an even number of channels, a unit of padding now and then keeps lanes in different banks.
FUNCTION u32 padded(const PlanesParameters* p, u32 place) {
  return place + HIGH_PRODUCT(place, p->padding_fraction) * UNIT;
}

FUNCTION LOCAL u8* bytes_of(LOCAL Tile* tile) { return (LOCAL u8*)tile->vectors; }

typedef struct {
  u32 channel;
  u32 unit;  // this thread's first, of the tile's in that plane
} Chunk;

FUNCTION Chunk chunk_of(const PlanesParameters* p, u32 slot) {
  const u32 index = slot * (THREADS / LANES) + THREAD / LANES;
  const u32 channel = times_fraction(index, p->chunk_fraction);
  const Chunk chunk = {channel,
                       (index - channel * p->chunks) * (LANES * VECTOR_UNITS) + THREAD % LANES};
  return chunk;
}

#ifdef FORM_SPLIT
// `from` is the offset of an aligned vector, which may lie outside the source.
FUNCTION void load_pixels(LOCAL Tile* tile, const PlanesParameters* p, const GLOBAL u8* src,
                          Offset from, u32 bytes) {
  const Offset begin = (Offset)p->launch.src_begin, end = (Offset)p->launch.src_end;
  uint4 loaded[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 place = (slot * THREADS + THREAD) * 16;
    const Offset at = from + (Offset)place;
    const uint4 nothing = {0, 0, 0, 0};
    const bool is_inside = place < bytes && at >= begin && at <= end - 16;
    loaded[slot] = is_inside ? LOAD_WITH_LINE(uint4, src + at) : nothing;
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 place = (slot * THREADS + THREAD) * 16;
    if (p->padding_fraction == 0) {
      tile->vectors[place / 16] = loaded[slot];
      continue;
    }
    Unit units[VECTOR_UNITS];
    split_vector(loaded[slot], units);
    LOCAL Unit* first = (LOCAL Unit*)(bytes_of(tile) + padded(p, place));
    UNROLL for (u32 unit = 0; unit < VECTOR_UNITS; ++unit) first[unit] = units[unit];
  }
  if (from >= begin && from + (Offset)bytes + 16 <= end) return;
  // The vectors that hold the source's two ends.
  NO_UNROLL for (u32 place = THREAD * 16; place < bytes; place += THREADS * 16) {
    const Offset at = from + (Offset)place;
    if (at >= begin && at <= end - 16) continue;
    NO_UNROLL for (Offset one = max(at, begin); one < min(at + 16, end); one += ELEMENT) {
      IN_LOCAL(Element, bytes_of(tile) + padded(p, (u32)(one - from))) = LOAD(Element, src + one);
    }
  }
}

FUNCTION Unit kept_unit(LOCAL Tile* tile, const u32* places, u32 further) {
  Unit unit = zero_unit();
  UNROLL for (u32 index = 0; index < UNIT_ELEMENTS; ++index) {
    unit = with_element(unit, index, IN_LOCAL(Element, bytes_of(tile) + further + places[index]));
  }
  return unit;
}

// `origin` is the place of pixel `begin`.
FUNCTION void store_chunk(GLOBAL u8* dst, LOCAL Tile* tile, const PlanesParameters* p, Chunk chunk,
                          u32 begin, u32 origin) {
  const Offset plane = tile->planes[chunk.channel];
  const u32 skew = (((u32)(size_t)dst + (u32)plane) & p->skew_mask) / ELEMENT;
  const u32 pixel = chunk.unit * UNIT_ELEMENTS - skew;
  const u32 end = min(begin + p->tile_pixels - skew, p->pixels);
  u32 places[UNIT_ELEMENTS];
  UNROLL for (u32 index = 0; index < UNIT_ELEMENTS; ++index) {
    places[index] = padded(p, origin + ((pixel + index) * p->channels + chunk.channel) * ELEMENT);
  }
  const int first = (int)(begin + pixel);
  GLOBAL u8* target = dst + (plane + (Offset)first * ELEMENT);
  const int last_whole = (int)end - UNIT_ELEMENTS;
  UNROLL for (u32 step = 0; step < VECTOR_UNITS; ++step) {
    const int from = first + (int)(step * LANES * UNIT_ELEMENTS);
    const Unit unit = kept_unit(tile, places, step * p->lanes_pitch);
    if (from >= 0 && from <= last_whole) STORE(Unit, target + step * LANES * UNIT, unit);
  }
#if ELEMENT < 4
  // The units that hold a plane's two ends.
  if (first >= 0 && end < p->pixels) return;
  NO_UNROLL for (u32 step = 0; step < VECTOR_UNITS; ++step) {
    const int from = first + (int)(step * LANES * UNIT_ELEMENTS);
    if (from >= (int)end) return;
    if (from >= 0 && from <= last_whole) continue;
    const Unit unit = kept_unit(tile, places, step * p->lanes_pitch);
    store_unit(target + step * LANES * UNIT, unit, from, end);
  }
#endif
}
#else
// `origin` is the offset of the tile's first pixel in the first plane. Returns how many pixels
// before that the plane's first unit begins.
FUNCTION u32 load_chunk(Unit* units, const LOCAL Tile* tile, const PlanesParameters* p,
                        const GLOBAL u8* src, Offset origin, Chunk chunk) {
  const Offset begin = (Offset)p->launch.src_begin, end = (Offset)p->launch.src_end;
  const Offset wanted = origin + tile->planes[chunk.channel];
  const u32 skew = ELEMENT < 4 ? ((u32)(size_t)src + (u32)wanted) % 4 : 0;
  const Offset at = wanted + (Offset)(chunk.unit * UNIT) - (Offset)skew;
  if (at >= begin && at <= end - ((VECTOR_UNITS - 1) * LANES + 1) * UNIT) {
    UNROLL for (u32 step = 0; step < VECTOR_UNITS; ++step) {
      units[step] = LOAD_WITH_LINE(Unit, src + at + step * LANES * UNIT);
    }
    return skew / ELEMENT;
  }
  UNROLL for (u32 step = 0; step < VECTOR_UNITS; ++step) units[step] = zero_unit();
  NO_UNROLL for (u32 index = 0; index < UNIT_ELEMENTS; ++index) {
    UNROLL for (u32 step = 0; step < VECTOR_UNITS; ++step) {
      const Offset one = at + (Offset)(step * LANES * UNIT + index * ELEMENT);
      const Element element = LOAD(Element, src + min(max(one, begin), end - ELEMENT));
      units[step] = with_element(units[step], index, element);
    }
  }
  return skew / ELEMENT;
}

FUNCTION void keep_chunk(LOCAL Tile* tile, const PlanesParameters* p, const Unit* units,
                         Chunk chunk, u32 skew, u32 origin) {
  UNROLL for (u32 index = 0; index < UNIT_ELEMENTS; ++index) {
    const u32 pixel = chunk.unit * UNIT_ELEMENTS + index - skew;
    const u32 place = padded(p, origin + (pixel * p->channels + chunk.channel) * ELEMENT);
    UNROLL for (u32 step = 0; step < VECTOR_UNITS; ++step) {
      IN_LOCAL(Element, bytes_of(tile) + place + step * p->lanes_pitch) =
          element_of(units[step], index);
    }
  }
}

// Element `first` begins a vector, which is at `origin` in the tile.
FUNCTION void store_pixels(GLOBAL u8* dst, LOCAL Tile* tile, const PlanesParameters* p, int first,
                           int end, u32 origin) {
  const u32 length = p->pixels * p->channels;
  end = min(end, (int)length);
  first += (int)(THREAD * VECTOR_ELEMENTS);
  origin += THREAD * 16;
  NO_UNROLL for (; first < end; first += THREADS * VECTOR_ELEMENTS, origin += THREADS * 16) {
    Unit units[VECTOR_UNITS];
    if (p->padding_fraction == 0) {
      split_vector(tile->vectors[origin / 16], units);
    } else {
      const LOCAL Unit* kept = (const LOCAL Unit*)(bytes_of(tile) + padded(p, origin));
      UNROLL for (u32 unit = 0; unit < VECTOR_UNITS; ++unit) units[unit] = kept[unit];
    }
    store_vector(dst + (Offset)first * ELEMENT, units, first, length);
  }
}
#endif

COPY_KERNEL(PlanesParameters) {
  LOCAL_ARRAY Tile tile;
  const u32 image = divide(GROUP, p.tile_step);
  const u32 begin = (GROUP - image * p.tiles) * p.tile_pixels;
  const Place place = walk(p.steps, RANK, p.launch.rank, image);
  const u32 pixel_bytes = p.channels * ELEMENT;
  dst += p.launch.dst + place.dst;
  src += p.launch.src;
  OPAQUE(dst);
  if (THREAD < p.channels) {
    tile.planes[THREAD] = walk(p.channel_steps, TILE_RANK, p.channel_rank, THREAD).dst;
  }
#ifdef FORM_SPLIT
  const Offset from = place.src + ((Offset)begin - (Offset)p.halo) * (Offset)pixel_bytes;
  const u32 head = ((u32)(size_t)src + (u32)from) % 16;
  const u32 pixels = min(p.tile_pixels + p.halo, p.pixels + p.halo - begin);
  load_pixels(&tile, &p, src, from - (Offset)head, head + pixels * pixel_bytes);
  BARRIER();

  NO_UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const Chunk chunk = chunk_of(&p, slot);
    if (chunk.channel >= p.channels) break;
    store_chunk(dst, &tile, &p, chunk, begin, head + p.halo * pixel_bytes);
  }
#else
  BARRIER();
  const Offset from = place.src + ((Offset)begin - (Offset)p.halo) * ELEMENT;
  const u32 needed = (p.pixels + p.halo - begin + 2 * UNIT_ELEMENTS - 2) / UNIT_ELEMENTS;
  const u32 address = (u32)(size_t)dst + begin * pixel_bytes;
  const u32 skew = address & p.skew_mask;
  const u32 next_skew = (address + p.tile_pixels * pixel_bytes) & p.skew_mask;
  // Leaves room for the pixels that a plane's first unit has before the halo.
  const u32 stored = ((p.halo + UNIT_ELEMENTS - 1) * pixel_bytes + 15) / 16 * 16;
  Unit loaded[SLOTS][VECTOR_UNITS];
  u32 skews[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const Chunk chunk = chunk_of(&p, slot);
    if (chunk.channel >= p.channels || chunk.unit >= needed) continue;
    skews[slot] = load_chunk(loaded[slot], &tile, &p, src, from, chunk);
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const Chunk chunk = chunk_of(&p, slot);
    if (chunk.channel >= p.channels || chunk.unit >= needed) continue;
    keep_chunk(&tile, &p, loaded[slot], chunk, skews[slot], stored + skew - p.halo * pixel_bytes);
  }
  BARRIER();

  store_pixels(dst, &tile, &p, (int)(begin * p.channels - skew / ELEMENT),
               (int)((begin + p.tile_pixels) * p.channels - next_skew / ELEMENT), stored);
#endif
}
#endif
