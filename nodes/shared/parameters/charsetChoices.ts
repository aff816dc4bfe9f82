import type { INodePropertyOptions } from 'n8n-workflow';

export const charsetChoices: INodePropertyOptions[] = [
	{ name: 'EUC-JP', value: 'EUC-JP' },
	{ name: 'EUC-KR', value: 'EUC-KR' },
	{ name: 'ISO-8859-1', value: 'ISO-8859-1' },
	{ name: 'JIS (ISO-2022-JP)', value: 'ISO-2022-JP' },
	{ name: 'Shift_JIS', value: 'Shift_JIS' },
	{ name: 'US-ASCII', value: 'US-ASCII' },
	{ name: 'UTF-8', value: 'UTF-8' },
];
