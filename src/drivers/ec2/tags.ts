/** The tags of an instance. Its own metadata shows them, which allows no space or slash in a key. */
export const TAGS = {
  /** What the IAM policy goes by. */
  stack: 'fairslice:stack',
  runner: 'fairslice:runner',
  instance: 'fairslice:instance',
  run: 'fairslice:run',
  host: 'fairslice:host',
  project: 'fairslice:project',
  /** When it shuts itself down, in seconds since 1970. */
  ends: 'fairslice:ends',
} as const;
