import { defineConfig } from 'vitest/config';
import { BUILD_FIRST, shared } from '../../vitest.config.ts';

export default defineConfig({
  test: {
    ...shared,
    globalSetup: BUILD_FIRST,
    include: ['test/deployed/*.test.ts'],
    testTimeout: 900_000,
    hookTimeout: 900_000,
    fileParallelism: false,
    reporters: 'verbose',
    // Each step stands on the one before.
    bail: 1,
  },
});
