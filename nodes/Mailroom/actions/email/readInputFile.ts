import type { IExecuteFunctions, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';

export const inputFileField: INodeProperties = {
	displayName: 'Input Binary Field',
	name: 'binaryProperty',
	type: 'string',
	default: 'data',
	required: true,
	hint: 'The name of the input binary field that holds the .eml file',
};

export async function readInputFile(host: IExecuteFunctions, itemIndex: number): Promise<Buffer> {
	const value = host.getNodeParameter(inputFileField.name, itemIndex) as string;
	const property = typeof value === 'string' ? value.trim() : value;
	try {
		host.helpers.assertBinaryData(itemIndex, property);
	} catch {
		const present = Object.keys(host.getInputData()[itemIndex].binary ?? {}).join(', ') || 'none';
		throw new MailError('INVALID_INPUT', `Item ${itemIndex} has no binary field "${property}"`, {
			advice: `Set 'Input Binary Field' to the field with the .eml file. The item has: ${present}.`,
		});
	}
	return await host.helpers.getBinaryDataBuffer(itemIndex, property);
}
