import { distance } from 'fastest-levenshtein';
import { listChoices } from './problems.ts';

/** The choice that `word` is a slip for, if one is near enough. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  const letters = (text: string): string => [...text.toLowerCase()].sort().join('');
  // Two letters that changed places are the commonest slip, and would count as two.
  const far = (choice: string): number =>
    distance(word.toLowerCase(), choice.toLowerCase()) * (letters(word) === letters(choice) ? 0.4 : 1);
  const [best] = choices.toSorted((a, b) => far(a) - far(b));
  return best !== undefined && far(best) <= Math.min(2, Math.ceil(word.length / 3)) ? best : undefined;
}

/** What follows "unknown name": the one that was meant, or else the choices. */
export function didYouMean(word: string, choices: readonly string[]): string {
  const meant = nearest(word, choices);
  return meant === undefined ? ` (${listChoices(choices)})` : `; did you mean ${meant}?`;
}
