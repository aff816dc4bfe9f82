import type { IExecuteFunctions } from 'n8n-workflow';

import { MailError } from '../../../mail/errors/MailError';

/** The .eml file that the parameter `binaryProperty` names. */
export async function readInputFile(host: IExecuteFunctions, itemIndex: number): Promise<Buffer> {
	const value = host.getNodeParameter('binaryProperty', itemIndex) as string;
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
