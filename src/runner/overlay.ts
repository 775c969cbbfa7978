/** An object with some of its members replaced. The others are still called on it, and keep its private state. */
export function overlay<T extends object, Own extends object>(base: T, own: Own & Partial<T>): T & Own {
  return new Proxy(base, {
    get(target, name) {
      const member = Reflect.get(Object.hasOwn(own, name) ? own : target, name);
      return typeof member === 'function' ? member.bind(target) : member;
    },
  }) as T & Own;
}
