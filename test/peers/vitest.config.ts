import { defineConfig } from 'vitest/config';
import { BUILD_FIRST, shared } from '../../vitest.config.ts';

export default defineConfig({
  test: {
    ...shared,
    globalSetup: BUILD_FIRST,
    include: ['test/peers/*.test.ts'],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
    reporters: 'verbose',
  },
});
