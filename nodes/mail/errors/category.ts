/** Who has to act: `settings`, `input` and `authentication` need a person; `connection` may pass. */
export type ErrorCategory =
	'settings' | 'input' | 'authentication' | 'connection' | 'server' | 'message' | 'host';

export type CodeTable = Record<string, ErrorCategory>;
