import { LIMITS } from '../model/limits.ts';

/** Text with all that a name cannot have taken out. It may be empty, or too long. */
export const nameLike = (text: string): string =>
  (text.length > LIMITS.nameLength ? text.replace(/\..*/, '') : text)
    .normalize('NFKC')
    .replace(/[^\p{L}\p{M}\p{N}_-]+/gu, ' ')
    .replace(/^[^\p{L}\p{N}]+| $/gu, '')
    .replaceAll(' ', '-');

const cut = (name: string, length: number): string => name.slice(0, length).replace(/\p{Surrogate}$/u, '');

/** A name for each text, no two alike. A text that is a name keeps it, where it comes first; others may get a number. */
export function distinctNames(texts: readonly string[], fallback: string): string[] {
  const wanted = texts.map((text) => cut(nameLike(text), LIMITS.nameLength) || fallback);
  const taken = new Set<string>();
  const take = (name: string): string | undefined => (taken.has(name) ? undefined : taken.add(name) && name);
  const numbers = new Map<string, number>();
  const numbered = (name: string): string => {
    const stem = cut(name, LIMITS.nameLength - 7);
    for (;;) {
      numbers.set(stem, (numbers.get(stem) ?? 1) + 1);
      const free = take(`${stem}-${numbers.get(stem)}`);
      if (free) return free;
    }
  };
  const exact = wanted.map((name, i) => (name === texts[i] ? take(name) : undefined));
  const plain = wanted.map((name, i) => exact[i] ?? take(name));
  return wanted.map((name, i) => plain[i] ?? numbered(name));
}
