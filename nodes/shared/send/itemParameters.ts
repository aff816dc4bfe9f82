import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';

/** A parameter's value for one item. `options.name` reaches into the options. */
export type ItemParameters = (name: string) => unknown;

/** n8n takes long over each look-up, so only expressions are evaluated anew for each item. */
export function itemParameters(host: IExecuteFunctions): (itemIndex: number) => ItemParameters {
	const { parameters } = host.getNode();
	const saved = new Map<string, { value: unknown; isExpression: boolean }>();
	const { options = {}, ...fields } = parameters as IDataObject;
	const entries = Object.entries(options as IDataObject).map(
		([name, value]) => [`options.${name}`, value] as const,
	);
	for (const [name, value] of [...Object.entries(fields), ...entries]) {
		saved.set(name, { value, isExpression: JSON.stringify(value ?? '').includes('"=') });
	}
	return (itemIndex) => (name) => {
		const parameter = saved.get(name);
		return parameter?.isExpression ? host.getNodeParameter(name, itemIndex, '') : parameter?.value;
	};
}
