/* Makes a dense half spectrum one that a real signal has; the vendors' inverse transforms are undefined on
 * any other. In a real signal's, each element at frequency 0 or n / 2 of the last axis is the conjugate of
 * the one at the opposite frequencies of the other axes. Such a pair gets its mean, as NumPy's transform
 * implies. */

typedef struct {
  REAL *parts;
  i64 lines;         /* along the last axis, in all */
  i64 planes, rows;  /* the lengths of the other axes, or 1 */
  i64 columns, ends; /* the elements of a line; 2 if its last is frequency n / 2, else 1 */
  i64 grid;
} arguments;

INLINE i64 opposite(i64 frequency, i64 length) { return frequency ? length - frequency : 0; }

INLINE void make_symmetric(arguments a, i64 line) {
  const i64 row = line % a.rows, plane = line / a.rows % a.planes;
  const i64 partner = line + (opposite(plane, a.planes) - plane) * a.rows + opposite(row, a.rows) - row;
  for (i64 end = 0; end < a.ends && line <= partner; end++) {
    REAL *own = a.parts + 2 * (line * a.columns + end * (a.columns - 1));
    REAL *other = own + 2 * (partner - line) * a.columns;
    if (line == partner) {
      own[1] = 0;
    } else {
      const REAL re = own[0] / 2 + other[0] / 2, im = own[1] / 2 - other[1] / 2;
      own[0] = re, own[1] = im, other[0] = re, other[1] = -im;
    }
  }
}

KERNEL(THREADS) NAME(const arguments a) {
  for (i64 line = (i64)grid_rank(THREADS); line < a.lines; line += a.grid * THREADS) make_symmetric(a, line);
}
