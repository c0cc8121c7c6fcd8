const RING = 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2'

/** A shape for each state, so that none is told by colour alone. Each is stroked, on a 16-unit square. */
export const GLYPHS: Record<string, string> = {
  queued: `${RING}M8 5v3l2 1.5`,
  gate: 'M8 1.8 3 3.8v4c0 3 2 5.2 5 6.4 3-1.2 5-3.4 5-6.4v-4z',
  processing: 'M4.5 2.8v10.4L13 8z',
  paused: 'M5.5 3.5v9M10.5 3.5v9',
  errored: `${RING}M6 6l4 4M10 6l-4 4`,
  constrained: 'M8 2.2 1.8 13.2h12.4zM8 6.5v3M8 11.3v.1',
  complete: 'M3 8.5l3.3 3.3L13 4.5',
  applied: `${RING}M5.4 8.2l1.9 1.9 3.3-3.9`,
  cancelled: `${RING}M3.8 12.2l8.4-8.4`,
}
